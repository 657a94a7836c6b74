# Needs the transformers extra, your copy of miniImageNet (--data) and CLIP's weights.
# Start it with: fscil run mini_imagenet/clip-zero-shot
extends: cifar100/clip-zero-shot
data: {name: mini_imagenet}
