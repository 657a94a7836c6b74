# Needs CUB-200-2011 and ImageNet weights (both downloaded on first use).
# Start it with: fscil run cub200/baseline
description: "Cosine classifier on a pre-trained ResNet-18, then class means"
data: {name: cub200}
transform: {size: 224, crop: resized, flip: true, test_resize: 256}
backbone: {name: resnet18, weights: imagenet}
method: {name: baseline}
train:
  epochs: 80
  batch_size: 128
  lr: 0.1
  backbone_lr_factor: 0.1
  schedule: milestones
  milestones: [0.5, 0.625, 0.75]  # epochs 40, 50 and 60, as in CLOM's code; its paper omits 60
incremental: {name: class_mean}
