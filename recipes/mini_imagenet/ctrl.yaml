# Needs your copy of miniImageNet (--data) and, in practice, a GPU.
# Start it with: fscil run mini_imagenet/ctrl
extends: mini_imagenet/nc-fscil
description: "CTRL-FSCIL on ResNet-12, with the paper's settings"
method: {name: ctrl, proxies: 60}
train: {epochs: 80, warmup_steps: 480}  # NC-FSCIL's schedule, scaled from 500 epochs
incremental:
  name: ctrl
  lr: 0.2
  steps: [75, 93, 111, 129, 146, 164, 182, 200]  # evenly through the paper's range
