# Needs CIFAR-100 (downloaded on first use) and, in practice, a GPU.
# Start it with: fscil run cifar100/nc-fscil
extends: cifar100/ctrl
description: "NC-FSCIL on ResNet-12, with its authors' settings"
method: {name: nc_fscil}
train: {epochs: 200, micro_batch: 64}  # each of the authors' eight GPUs has its own BatchNorm
incremental:
  name: nc_fscil
  lr: 0.25
  steps: [50, 75, 100, 120, 140, 160, 200, 200]
  mixup_probability: 0.75
