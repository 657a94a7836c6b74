description: CEC on CIFAR-100
rows:
  - label: CEC
    recipe: cifar100/cec
    published: CEC
