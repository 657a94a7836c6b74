description: CEC on miniImageNet
rows:
  - label: CEC
    recipe: mini_imagenet/cec
    published: CEC
