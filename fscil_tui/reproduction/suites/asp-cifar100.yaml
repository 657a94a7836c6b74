description: ASP on CIFAR-100
rows:
  - label: ASP
    recipe: cifar100/asp
    published: ASP
