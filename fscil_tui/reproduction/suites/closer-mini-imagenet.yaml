description: CLOSER on miniImageNet
rows:
  - label: CLOSER
    recipe: mini_imagenet/closer
    published: CLOSER
