# Needs the timm extra, CIFAR-100 and ViT-B/16's weights (both downloaded on first use).
# Start it with: fscil run cifar100/asp
extends: cifar100/simplecil
description: "ASP on a ViT-B/16, with its authors' settings"
transform: {crop: resized, min_area: 0.05, flip: true}
method: {name: asp}
train: {epochs: 20, batch_size: 48, lr: 0.01, nesterov: false}
incremental: {name: asp}
