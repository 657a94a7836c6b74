description: Joint training on miniImageNet
rows:
  - label: Joint training
    recipe: mini_imagenet/joint
