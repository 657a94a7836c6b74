description: CTRL-FSCIL on CIFAR-100
rows:
  - label: CTRL-FSCIL
    recipe: cifar100/ctrl
    published: CTRL-FSCIL
