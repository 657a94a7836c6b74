# Start it with: fscil run mini_imagenet/fact
extends: mini_imagenet/baseline
description: "FACT on ResNet-18, with its authors' settings"
transform: {autoaugment: imagenet}
method: {name: fact, balance: 0.01, from_epoch: 150, mix_after: layer2}
train: {epochs: 1000, schedule: cosine}
incremental: {name: fact}
