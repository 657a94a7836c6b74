# Needs CIFAR-100 (downloaded on first use).
# Start it with: fscil run cifar100/ctrl-no-balance
extends: cifar100/ctrl
description: "CTRL-FSCIL, Fig. 7: without balance weights"
incremental: {balance: none}
