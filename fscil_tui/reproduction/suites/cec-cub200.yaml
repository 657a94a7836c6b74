description: CEC on CUB-200
rows:
  - label: CEC
    recipe: cub200/cec
    published: CEC
