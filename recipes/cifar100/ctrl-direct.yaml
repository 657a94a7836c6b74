# Needs CIFAR-100 (downloaded on first use).
# Start it with: fscil run cifar100/ctrl-direct
extends: cifar100/ctrl
description: "CTRL-FSCIL, Fig. 5: Eq. 6 on the base classes directly"
method: {direct: true}
