# Needs the timm extra, CUB-200 and ViT-B/16's weights (both downloaded on first use).
# Start it with: fscil run cub200/ranpac
extends: cifar100/ranpac
data: {name: cub200}
