# Needs the transformers extra, CIFAR-100 and CLIP's weights.
# Start it with: fscil run cifar100/clip-zero-shot
description: "CLIP ViT-B/16, which knows each class by its name alone"
data: {name: cifar100}
transform: {size: 224, interpolation: bicubic}
backbone:
  name: transformers
  weights: openai/clip-vit-base-patch16
  projection: true
  text: "a photo of a {}."
method: {name: frozen}
incremental: {name: zero_shot}
