# Needs the transformers extra, CUB-200 and CLIP's weights.
# Start it with: fscil run cub200/clip-zero-shot
extends: cifar100/clip-zero-shot
data: {name: cub200}
