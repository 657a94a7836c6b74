# Needs the timm extra, CUB-200 and ViT-B/16's weights (both downloaded on first use).
# Start it with: fscil run cub200/sec-prompt
extends: cifar100/sec-prompt
description: "SEC-Prompt on a ViT-B/16, with its authors' settings"
data: {name: cub200}
