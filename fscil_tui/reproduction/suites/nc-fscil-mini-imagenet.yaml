description: NC-FSCIL on miniImageNet
rows:
  - label: NC-FSCIL
    recipe: mini_imagenet/nc-fscil
    published: NC-FSCIL
