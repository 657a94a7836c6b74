# Needs CIFAR-100 (downloaded on first use).
# Start it with: fscil run cifar100/ctrl-no-boosting
extends: cifar100/ctrl
description: "CTRL-FSCIL, Fig. 4: without either term of Eq. 6"
method: {novel_novel_weight: 0, base_novel_weight: 0}
