# Needs your copy of miniImageNet (--data) and, in practice, a GPU.
# Start it with: fscil run mini_imagenet/ctrl
extends: mini_imagenet/nc-fscil
description: "CTRL-FSCIL on ResNet-12, as we read its paper"
method: {name: ctrl, proxies: 60}
train: {epochs: 800}  # the paper's 80 epochs, of ten passes each as in NC-FSCIL's code
incremental:
  name: ctrl
  lr: 0.2
  loss_weight: 5  # times the rate, this gives the steps that were chosen on CUB-200
  repeat_novel_means: true
  steps: [75, 93, 111, 129, 146, 164, 182, 200]  # evenly through the paper's range
