# Needs the timm extra, CUB-200 and ViT-B/16's weights (both downloaded on first use).
# Start it with: fscil run cub200/aper
extends: cifar100/aper
description: "APER: adapters in a ViT-B/16, joined with its untuned features, as in PILOT"
data: {name: cub200}
