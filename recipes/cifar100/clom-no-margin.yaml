# Needs CIFAR-100 (downloaded on first use).
# Start it with: fscil run cifar100/clom-no-margin
extends: cifar100/clom-no-relation
description: "CLOM, Table 5, + g: the second branch without margins"
method:
  negative_margin: {average: 0, upper: 0}
  positive_margin: {average: 0, upper: 0}
