# Needs the timm extra, CIFAR-100 and ViT-B/16's weights (both downloaded on first use).
# Start it with: fscil run cifar100/simplecil
description: "SimpleCIL: class means on a frozen ViT-B/16, with PILOT's transforms"
data: {name: cifar100}
transform:
  size: 224
  interpolation: bicubic
  test_resize: 256
  mean: [0, 0, 0]  # PILOT leaves pixels from 0 to 1
  std: [1, 1, 1]
backbone: {name: timm, weights: vit_base_patch16_224.augreg_in21k_ft_in1k}
method: {name: frozen}
incremental: {name: class_mean}
