# Start it with: fscil run cifar100/closer
extends: cifar100/baseline
description: "CLOSER on ResNet-20, with its authors' settings"
transform:
  crop: pad_or_resized
  min_area: 0.25
  square_crop: true
  autoaugment: cifar10
  autoaugment_probability: 0.5
method: {name: closer}
train: {epochs: 200, milestones: [0.8, 0.9]}
