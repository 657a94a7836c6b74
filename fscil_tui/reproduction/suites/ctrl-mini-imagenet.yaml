description: CTRL-FSCIL on miniImageNet
rows:
  - label: CTRL-FSCIL
    recipe: mini_imagenet/ctrl
    published: CTRL-FSCIL
