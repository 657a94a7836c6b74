# Start it with: fscil run cifar100/savc
extends: cifar100/baseline
description: "SAVC on ResNet-20, with its authors' settings"
method: {name: savc}
train: {epochs: 600, schedule: cosine}
