description: RanPAC on ImageNet-R
rows:
  - label: RanPAC
    recipe: imagenet_r/ranpac
