# Needs CIFAR-100 (downloaded on first use) and, in practice, a GPU.
# Start it with: fscil run cifar100/ctrl
# Where the paper is silent, the transforms and the schedule are NC-FSCIL's.
description: CTRL-FSCIL on ResNet-12, as we read its paper
data: {name: cifar100}
transform:
  size: 32
  crop: resized
  min_area: 0.6
  interpolation: bicubic
  flip: true
  jitter: 0.4
  mixup: {probability: 0.4, alpha: 0.8}
  cutmix: {probability: 0.4, alpha: 1.0}
  test_resize: 36
backbone: {name: resnet12}
method: {name: ctrl, proxies: 60}
train:
  epochs: 400  # the paper's 100 epochs, of four passes each as in NC-FSCIL's code
  batch_size: 512
  lr: 0.25
  nesterov: false
  weight_decay: 5e-4
  schedule: cosine
  final_lr_fraction: 0.01
  warmup_steps: 100
incremental:
  name: ctrl
  batch_size: 64
  lr: 0.2
  loss_weight: 5  # this and the next key beat the paper's text on held-out classes
  repeat_novel_means: true
  steps: [50, 100, 150, 200, 250, 300, 350, 400]  # evenly through the paper's range
