# Needs CUB-200-2011 and ImageNet weights (both downloaded on first use).
# Start it with: fscil run cub200/nc-fscil
description: "NC-FSCIL on a pre-trained ResNet-18, with its authors' settings"
data: {name: cub200}
transform: {size: 224, crop: resized, flip: true, jitter: 0.4, test_resize: 256}
backbone: {name: resnet18, weights: imagenet, frozen_stages: 1}
method: {name: nc_fscil}
train:
  epochs: 80
  batch_size: 512
  lr: 0.025
  nesterov: false
  warmup_steps: 100
  schedule: cosine
  final_lr_fraction: 0.1
incremental:
  name: nc_fscil
  lr: 0.05
  steps: [105, 110, 115, 120, 125, 130, 135, 140, 145, 150]
  balance: none
  mixup_probability: 0
  repeat_novel_means: true
