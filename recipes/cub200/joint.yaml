# Start it with: fscil run cub200/joint
extends: cub200/baseline
description: "The baseline, then training on all images so far in each session"
incremental: {name: joint, train: {backbone_lr_factor: 0.1}}
