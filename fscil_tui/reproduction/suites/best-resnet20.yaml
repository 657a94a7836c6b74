description: Our own recipe on CIFAR-100 with ResNet-20, which has no paper
rows:
  - label: best-resnet20
    recipe: cifar100/best-resnet20
