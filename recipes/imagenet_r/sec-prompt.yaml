# Needs the timm extra, your copy of ImageNet-R, and ViT-B/16's weights (downloaded on first use).
# Start it with: fscil run imagenet_r/sec-prompt --data FOLDER
extends: cifar100/sec-prompt
description: "SEC-Prompt on a ViT-B/16, which trains only in the base session here"
data: {name: imagenet_r}
method: {tokens: 5}
train: {batch_size: 64}
incremental: {name: class_mean}
