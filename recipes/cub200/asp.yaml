# Needs the timm extra, CUB-200 and ViT-B/16's weights (both downloaded on first use).
# Start it with: fscil run cub200/asp
extends: cifar100/asp
description: "ASP on a ViT-B/16, with its authors' settings"
data: {name: cub200}
train: {batch_size: 24, weight_decay: 0.005}
