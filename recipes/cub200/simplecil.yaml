# Needs the timm extra, CUB-200 and ViT-B/16's weights (both downloaded on first use).
# Start it with: fscil run cub200/simplecil
extends: cifar100/simplecil
data: {name: cub200}
