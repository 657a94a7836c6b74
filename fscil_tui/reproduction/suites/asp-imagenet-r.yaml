description: ASP on ImageNet-R
rows:
  - label: ASP
    recipe: imagenet_r/asp
    published: ASP
