# Needs the transformers extra, CIFAR-100 and DINOv2's weights (both downloaded on first use).
# Start it with: fscil run cifar100/dinov2
description: Frozen DINOv2-small and whitened class means, with no training
data:
  name: cifar100
  base_images: 50  # few enough for a CPU; on a GPU, set both to null
  spare_images: 20
transform: {size: 224, interpolation: bicubic}
backbone: {name: transformers, weights: facebook/dinov2-small}
method: {name: frozen}
incremental: {name: whitened}
