description: NC-FSCIL on CIFAR-100
rows:
  - label: NC-FSCIL
    recipe: cifar100/nc-fscil
    published: NC-FSCIL
