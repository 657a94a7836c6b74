# Start it with: fscil run mini_imagenet/finetune
extends: mini_imagenet/baseline
description: "The baseline, then plain fine-tuning on each session's shots"
incremental: {name: finetune}
