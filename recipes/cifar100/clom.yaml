# Needs CIFAR-100 (downloaded on first use). Start it with: fscil run cifar100/clom
extends: cifar100/baseline
description: CLOM on ResNet-20, with the paper's settings
method:
  name: clom
  projection_width: 256
  negative_margin: {average: -0.2, upper: -0.5}
  positive_margin: {average: 0.1, upper: 0.2}
