# Start it with: fscil run cub200/savc
extends: cub200/baseline
description: "SAVC on a pre-trained ResNet-18, with its authors' settings"
method:
  name: savc
  embedding_width: 128
  key_momentum: 0.999
  large_crop: {size: 224, min_area: 0.2}
  small_crop: {size: 96, min_area: 0.05, max_area: 0.14}
train:
  epochs: 120
  lr: 0.002
  backbone_lr_factor: 1
  milestones: [0.5, 0.667, 0.833]  # epochs 60, 80 and 100
