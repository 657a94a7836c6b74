# Start it with: fscil run cifar100/finetune
extends: cifar100/baseline
description: "The baseline, then plain fine-tuning on each session's shots"
incremental: {name: finetune}
