# Start it with: fscil run cifar100/cec
extends: cifar100/baseline
description: "CEC on ResNet-20, with its authors' settings"
method: {name: cec, augment_episodes: false}
incremental: {name: cec}
