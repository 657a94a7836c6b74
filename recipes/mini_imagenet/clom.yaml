# Needs your copy of miniImageNet (--data) and, in practice, a GPU.
# Start it with: fscil run mini_imagenet/clom
extends: mini_imagenet/baseline
description: "CLOM on ResNet-18, with its authors' settings"
method:
  name: clom
  projection_width: 4096
  negative_margin: {average: -0.2, upper: -0.5}
  positive_margin: {average: 0.1, upper: 0.2}
