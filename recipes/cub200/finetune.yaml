# Start it with: fscil run cub200/finetune
extends: cub200/baseline
description: "The baseline, then plain fine-tuning on each session's shots"
incremental: {name: finetune, train: {backbone_lr_factor: 0.1}}
