# Needs the transformers extra, CUB-200 and CLIP's weights.
# Start it with: fscil run cub200/clip-zero-shot
extends: cifar100/clip-zero-shot
description: "CLIP ViT-B/16, which knows each class by its name alone"
data: {name: cub200}
