# Needs the timm extra, CIFAR-100 and ViT-B/16's weights (both downloaded on first use).
# Start it with: fscil run cifar100/ranpac
extends: cifar100/aper
description: "RanPAC: adapters in a ViT-B/16, then ridge regression on a random layer"
method: {join_untuned: false}
incremental: {name: ranpac, width: 10000}
