description: CASP on CUB-200
rows:
  - label: CASP
    recipe: cub200/casp
    published: CASP
