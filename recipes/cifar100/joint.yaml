# Start it with: fscil run cifar100/joint
extends: cifar100/baseline
description: "The baseline, then training on all images so far in each session"
incremental: {name: joint}
