# Needs the timm extra, CUB-200 and ViT-B/16's weights (both downloaded on first use).
# Start it with: fscil run cub200/casp
extends: cifar100/casp
description: "CASP on a ViT-B/16, with its authors' settings"
data: {name: cub200}
transform:
  crop: resized
  test_resize: 256
  mean: [0.485, 0.456, 0.406]
  std: [0.229, 0.224, 0.225]
method: {mix_block: 0, mix_weight: 0.5}
