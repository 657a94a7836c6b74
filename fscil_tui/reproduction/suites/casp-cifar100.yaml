description: CASP on CIFAR-100
rows:
  - label: CASP
    recipe: cifar100/casp
    published: CASP
