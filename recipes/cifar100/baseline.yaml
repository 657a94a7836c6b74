# Needs CIFAR-100 (downloaded on first use). Start it with: fscil run cifar100/baseline
description: Cosine classifier on ResNet-20, then class means (the CLOM paper's baseline)
data: {name: cifar100}
transform: {size: 32, crop: pad, pad: 4, flip: true}
backbone: {name: resnet20}
method: {name: baseline, temperature: 16, margin: 0}
train:
  epochs: 100
  batch_size: 128
  lr: 0.1
  nesterov: true
  weight_decay: 5e-4
  schedule: milestones
  milestones: [0.6, 0.7]  # shares of the training: epochs 60 and 70 of 100
incremental: {name: class_mean}
