# Needs CUB-200-2011 and ImageNet weights (both downloaded on first use).
# Start it with: fscil run cub200/clom
extends: cub200/baseline
description: "CLOM on a pre-trained ResNet-18, with its authors' settings"
method:
  name: clom
  projection_width: 8192
  negative_margin: {average: -0.2, upper: -0.25}
  positive_margin: {average: 0.3, upper: 0.6}
  positive_weight: 0.01
