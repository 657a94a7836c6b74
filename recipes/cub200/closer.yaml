# Start it with: fscil run cub200/closer
extends: cub200/baseline
description: "CLOSER on a pre-trained ResNet-18, with its authors' settings"
transform: {min_area: 0.25, square_crop: true}
method: {name: closer, contrast_weight: 0.01, inter_weight: 1.5}
train: {epochs: 50, batch_size: 256, backbone_lr_factor: 0.05, milestones: [0.8, 0.9]}
