# Needs CIFAR-100 (downloaded on first use).
# Start it with: fscil run cifar100/ctrl-no-novel-novel
extends: cifar100/ctrl
description: "CTRL-FSCIL, Fig. 4: without the novel-novel term"
method: {novel_novel_weight: 0}
