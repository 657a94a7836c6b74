# Needs CIFAR-100 (downloaded on first use) and, in practice, a GPU.
# Start it with: fscil run cifar100/best
extends: cifar100/ctrl
description: "Our own recipe: ResNet-12 from scratch, with turned images as extra classes"
data: {spare_images: 95}
transform: {turns: 4}
method: {name: projected}
train: {epochs: 300, lr: 0.1, weight_decay: 1e-3, muon_lr: 0.03}
features: {mirror: true, layers: [block3]}
incremental: {name: calibrated}
runtime: {previews: 2}
