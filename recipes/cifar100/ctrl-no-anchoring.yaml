# Needs CIFAR-100 (downloaded on first use).
# Start it with: fscil run cifar100/ctrl-no-anchoring
extends: cifar100/ctrl
description: "CTRL-FSCIL, Fig. 3: without proxy anchoring"
method: {anchoring_weight: 0}
