# Needs the timm extra, CIFAR-100 and ViT-B/16's weights (both downloaded on first use).
# Start it with: fscil run cifar100/casp
description: "CASP on a ViT-B/16, with its authors' settings"
data: {name: cifar100}
transform:
  size: 224
  crop: pad
  flip: true
  mean: [0.507, 0.487, 0.441]
  std: [0.267, 0.256, 0.276]
backbone: {name: timm, weights: vit_base_patch16_224.augreg_in21k_ft_in1k}
method: {name: casp}
train:
  epochs: 30
  batch_size: 64
  micro_batch: 32  # two passes of a whole batch would take over 8 GiB
  optimizer: adamw
  lr: 0.01
  weight_decay: 0
incremental: {name: class_mean}
