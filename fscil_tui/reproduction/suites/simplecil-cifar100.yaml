description: SimpleCIL on CIFAR-100
rows:
  - label: SimpleCIL
    recipe: cifar100/simplecil
