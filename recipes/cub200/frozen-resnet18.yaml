# Needs the timm extra, CUB-200-2011 and timm's weights (both downloaded on first use).
# Start it with: fscil run cub200/frozen-resnet18
extends: cub200/dinov2
description: A frozen ImageNet ResNet-18 from timm, to show what base training adds
backbone: {name: timm, weights: resnet18.a1_in1k}
