description: iCaRL on CIFAR-100
note: The published row comes from another base model and other settings.
rows:
  - label: iCaRL
    recipe: cifar100/icarl
    published: iCaRL
