# Needs the timm extra, your copy of ImageNet-R, and ViT-B/16's weights (downloaded on first use).
# Start it with: fscil run imagenet_r/casp --data FOLDER
# Its authors' code has no settings for this data set.
extends: cifar100/casp
description: "CASP on a ViT-B/16, with its settings for CIFAR-100 and PILOT's transforms"
data: {name: imagenet_r}
transform:
  crop: resized
  min_area: 0.05
  interpolation: bicubic
  test_resize: 256
  mean: [0, 0, 0]
  std: [1, 1, 1]
