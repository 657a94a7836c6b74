# Needs the timm extra, your copy of ImageNet-R, and ViT-B/16's weights (downloaded on first use).
# Start it with: fscil run imagenet_r/asp --data FOLDER
extends: cifar100/asp
description: "ASP on a ViT-B/16, with its authors' settings"
data: {name: imagenet_r}
method: {tokens: 10}
train: {batch_size: 24, weight_decay: 0.005}
