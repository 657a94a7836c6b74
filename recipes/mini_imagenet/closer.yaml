# Start it with: fscil run mini_imagenet/closer
extends: mini_imagenet/baseline
description: "CLOSER on ResNet-18, with its authors' settings"
transform: {autoaugment: imagenet, autoaugment_probability: 0.5, test_resize: 96}
method: {name: closer, inter_weight: 0.5}
train: {epochs: 200, milestones: [0.8, 0.9]}
