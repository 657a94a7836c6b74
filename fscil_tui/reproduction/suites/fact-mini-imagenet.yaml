description: FACT on miniImageNet
rows:
  - label: FACT
    recipe: mini_imagenet/fact
    published: FACT
