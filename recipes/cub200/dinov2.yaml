# Needs the transformers extra, CUB-200-2011 and DINOv2's weights (both downloaded on first use).
# Start it with: fscil run cub200/dinov2
extends: cifar100/dinov2
description: Frozen DINOv2-small and whitened class means, with no training
data: {name: cub200}
transform: {test_resize: 256}
