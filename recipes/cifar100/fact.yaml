# Start it with: fscil run cifar100/fact
extends: cifar100/baseline
description: "FACT on ResNet-20, with its authors' settings"
transform: {autoaugment: cifar10, cutout: 16}
method: {name: fact}
train: {epochs: 600, batch_size: 256, schedule: cosine}
incremental: {name: fact}
