# Needs the transformers extra, CUB-200 and CLIP's weights.
# Start it with: fscil run cub200/clip-blend
extends: cub200/clip-zero-shot
description: "CLIP ViT-B/16 with prototypes of text and images, as in BiMC"
incremental: {name: text_blend, text_share: 0.3}
