# Needs the transformers extra, CIFAR-100 and CLIP's weights.
# Start it with: fscil run cifar100/clip-blend
extends: cifar100/clip-zero-shot
description: "CLIP ViT-B/16 with prototypes of text and images, as in BiMC"
incremental: {name: text_blend}
