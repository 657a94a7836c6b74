# Start it with: fscil run cub200/cec
extends: cub200/baseline
description: "CEC on a pre-trained ResNet-18, with its authors' settings"
method: {name: cec, augment_episodes: false, episodic: {batch_size: 165, backbone_lr_factor: 1}}
train: {epochs: 100, backbone_lr_factor: 1, milestones: [0.3, 0.4, 0.6, 0.8]}
incremental: {name: cec}
