# Needs the transformers extra and your copy of miniImageNet (--data). DINOv2's training images
# include ImageNet's, so no class here is new to it. Start it with: fscil run mini_imagenet/dinov2
extends: cifar100/dinov2
description: Frozen DINOv2-small, which has seen these classes, and whitened class means
data: {name: mini_imagenet, base_images: 50, spare_images: 20}
