description: Joint training on CUB-200
rows:
  - label: Joint training
    recipe: cub200/joint
