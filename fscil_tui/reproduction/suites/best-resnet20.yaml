description: Our own recipe on CIFAR-100 with ResNet-20, which has no paper
rows:
  - label: Our own recipe
    recipe: cifar100/best-resnet20
