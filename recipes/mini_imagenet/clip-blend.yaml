# Needs the transformers extra, your copy of miniImageNet (--data) and CLIP's weights.
# Start it with: fscil run mini_imagenet/clip-blend
extends: mini_imagenet/clip-zero-shot
description: "CLIP ViT-B/16 with prototypes of text and images, as in BiMC"
incremental: {name: text_blend}
