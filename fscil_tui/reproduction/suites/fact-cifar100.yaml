description: FACT on CIFAR-100
rows:
  - label: FACT
    recipe: cifar100/fact
    published: FACT
