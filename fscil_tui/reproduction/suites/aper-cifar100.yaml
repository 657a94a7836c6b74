description: APER on CIFAR-100
rows:
  - label: APER
    recipe: cifar100/aper
