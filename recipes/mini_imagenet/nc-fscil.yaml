# Needs your copy of miniImageNet (--data) and, in practice, a GPU.
# Start it with: fscil run mini_imagenet/nc-fscil
description: "NC-FSCIL on ResNet-12, with its authors' settings"
data: {name: mini_imagenet}
transform: {size: 84, crop: resized, flip: true, jitter: 0.4, test_resize: 96}
backbone: {name: resnet12}
method: {name: nc_fscil}
train:
  epochs: 500
  batch_size: 512
  micro_batch: 64  # each of the authors' eight GPUs has its own BatchNorm
  lr: 0.25
  nesterov: false
  warmup_steps: 3000
  schedule: milestones
  milestones: [0.4, 0.6, 0.7, 0.8, 0.9]
  decay: 0.25
incremental:
  name: nc_fscil
  lr: 0.025
  steps: [100, 110, 120, 130, 140, 150, 160, 170]
  balance: none
  mixup_probability: 0
  repeat_novel_means: true
