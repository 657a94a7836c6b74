# Start it with: fscil run cub200/fact
extends: cub200/baseline
description: "FACT on a pre-trained ResNet-18, with its authors' settings"
transform: {autoaugment: imagenet}
method: {name: fact, balance: 0.01, alpha: 2, mix_after: layer2}
train:
  epochs: 400
  batch_size: 256
  lr: 0.005
  backbone_lr_factor: 1
  milestones: [0.125, 0.25, 0.375, 0.5, 0.625, 0.75]
  decay: 0.25
incremental: {name: fact}
