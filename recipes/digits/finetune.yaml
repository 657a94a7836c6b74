# Start it with: fscil run digits/finetune
extends: digits/baseline
description: "The baseline, then plain fine-tuning on each session's shots"
incremental: {name: finetune, train: {epochs: 20, batch_size: 64}}
