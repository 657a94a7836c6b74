description: CLOSER on CIFAR-100
rows:
  - label: CLOSER
    recipe: cifar100/closer
