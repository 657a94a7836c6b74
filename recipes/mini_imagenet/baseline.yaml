# Needs your copy of miniImageNet (--data) and, in practice, a GPU.
# Start it with: fscil run mini_imagenet/baseline
description: "Cosine classifier on ResNet-18, then class means"
data: {name: mini_imagenet}
transform: {size: 84, crop: resized, flip: true, test_resize: 92, test_keep_aspect: false}
backbone: {name: resnet18}
method: {name: baseline}
train:
  epochs: 180
  batch_size: 128
  lr: 0.1
  schedule: milestones
  milestones: [0.722, 0.778]  # epochs 130 and 140, as in CLOM's code; its paper says 90 and 120
incremental: {name: class_mean}
