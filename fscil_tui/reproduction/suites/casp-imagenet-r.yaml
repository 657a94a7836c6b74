description: CASP on ImageNet-R
rows:
  - label: CASP
    recipe: imagenet_r/casp
    published: CASP
