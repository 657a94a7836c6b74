description: APER on ImageNet-R
rows:
  - label: APER
    recipe: imagenet_r/aper
