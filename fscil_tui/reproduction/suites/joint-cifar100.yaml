description: Joint training on CIFAR-100
rows:
  - label: Joint training
    recipe: cifar100/joint
