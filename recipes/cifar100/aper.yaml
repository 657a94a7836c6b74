# Needs the timm extra, CIFAR-100 and ViT-B/16's weights (both downloaded on first use).
# Start it with: fscil run cifar100/aper
extends: cifar100/simplecil
description: "APER: adapters in a ViT-B/16, joined with its untuned features, as in PILOT"
transform: {crop: resized, min_area: 0.05, flip: true}
backbone:
  tuning: {name: adapter, rank: 64, scale: 0.1, dropout: 0.1}
method: {name: aper}
train: {epochs: 20, batch_size: 48, lr: 0.01, nesterov: false}
