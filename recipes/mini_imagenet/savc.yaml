# Start it with: fscil run mini_imagenet/savc
extends: mini_imagenet/baseline
description: "SAVC on ResNet-18, with its authors' settings"
method:
  name: savc
  rotations: 4
  channel_orders: 3
  embedding_width: 128
  key_momentum: 0.999
  large_crop: {size: 84, min_area: 0.2}
  small_crop: {size: 50, min_area: 0.05, max_area: 0.14}
train: {epochs: 120, milestones: [0.333, 0.583, 0.833]}  # epochs 40, 70 and 100
