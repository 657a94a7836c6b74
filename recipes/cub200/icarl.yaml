# Start it with: fscil run cub200/icarl
extends: cub200/baseline
description: "The baseline, then iCaRL, with 20 exemplars of each class"
incremental: {name: icarl, train: {backbone_lr_factor: 0.1}}
