# Needs CIFAR-100 (downloaded on first use). Its reference weights spare the training:
# fscil run cifar100/clom-validation --checkpoint reference
extends: cifar100/clom
description: cifar100/clom with 20 base classes held out, for choosing settings without test images
data: {hold_out: 20}
