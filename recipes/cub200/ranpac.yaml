# Needs the timm extra, CUB-200 and ViT-B/16's weights (both downloaded on first use).
# Start it with: fscil run cub200/ranpac
extends: cifar100/ranpac
description: "RanPAC: adapters in a ViT-B/16, then ridge regression on a random layer"
data: {name: cub200}
