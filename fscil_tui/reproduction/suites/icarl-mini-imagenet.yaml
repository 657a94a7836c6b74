description: iCaRL on miniImageNet
note: The published row comes from another base model and other settings.
rows:
  - label: iCaRL
    recipe: mini_imagenet/icarl
    published: iCaRL
