# Start it with: fscil run mini_imagenet/cec
extends: mini_imagenet/baseline
description: "CEC on ResNet-18, with its authors' settings"
method: {name: cec, augment_episodes: false, episodic: {backbone_lr_factor: 1}}
train: {epochs: 100, milestones: [0.4, 0.7]}
incremental: {name: cec}
