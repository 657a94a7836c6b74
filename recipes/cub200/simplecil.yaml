# Needs the timm extra, CUB-200 and ViT-B/16's weights (both downloaded on first use).
# Start it with: fscil run cub200/simplecil
extends: cifar100/simplecil
description: "SimpleCIL: class means on a frozen ViT-B/16, with PILOT's transforms"
data: {name: cub200}
