description: SimpleCIL on ImageNet-R
rows:
  - label: SimpleCIL
    recipe: imagenet_r/simplecil
