description: SAVC on miniImageNet
rows:
  - label: SAVC
    recipe: mini_imagenet/savc
    published: SAVC
