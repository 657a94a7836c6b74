description: SAVC on CIFAR-100
rows:
  - label: SAVC
    recipe: cifar100/savc
    published: SAVC
