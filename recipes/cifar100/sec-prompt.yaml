# Needs the timm extra, CIFAR-100 and ViT-B/16's weights (both downloaded on first use).
# Start it with: fscil run cifar100/sec-prompt
extends: cifar100/simplecil
description: "SEC-Prompt on a ViT-B/16, with its authors' settings"
transform: {crop: resized, min_area: 0.05, flip: true}
method: {name: sec_prompt}
train: {epochs: 30, batch_size: 32, lr: 0.01, nesterov: false, weight_decay: 0.005}
incremental: {name: sec_prompt}
