# Start it with: fscil run digits/joint
extends: digits/baseline
description: "The baseline, then training on all images so far in each session"
incremental: {name: joint, train: {epochs: 2, batch_size: 64}}
