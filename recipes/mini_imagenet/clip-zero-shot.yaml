# Needs the transformers extra, your copy of miniImageNet (--data) and CLIP's weights.
# Start it with: fscil run mini_imagenet/clip-zero-shot
extends: cifar100/clip-zero-shot
description: "CLIP ViT-B/16, which knows each class by its name alone"
data: {name: mini_imagenet}
