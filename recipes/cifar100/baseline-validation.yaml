# Needs CIFAR-100 (downloaded on first use). Its reference weights spare the training:
# fscil run cifar100/baseline-validation --checkpoint reference
extends: cifar100/baseline
description: cifar100/baseline with 20 base classes held out, for choosing settings without test images
data: {hold_out: 20}
