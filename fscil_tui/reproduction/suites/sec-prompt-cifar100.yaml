description: SEC-Prompt on CIFAR-100
rows:
  - label: SEC-Prompt
    recipe: cifar100/sec-prompt
    published: SEC-Prompt
