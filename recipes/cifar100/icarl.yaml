# Start it with: fscil run cifar100/icarl
extends: cifar100/baseline
description: "The baseline, then iCaRL, with 20 exemplars of each class"
incremental: {name: icarl}
