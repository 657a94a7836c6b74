description: RanPAC on CIFAR-100
rows:
  - label: RanPAC
    recipe: cifar100/ranpac
