description: FACT on CUB-200
rows:
  - label: FACT
    recipe: cub200/fact
    published: FACT
