# Needs the timm extra, your copy of ImageNet-R, and ViT-B/16's weights (downloaded on first use).
# Start it with: fscil run imagenet_r/simplecil --data FOLDER
extends: cifar100/simplecil
description: "SimpleCIL: class means on a frozen ViT-B/16, with PILOT's transforms"
data: {name: imagenet_r}
