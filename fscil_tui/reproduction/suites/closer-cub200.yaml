description: CLOSER on CUB-200
rows:
  - label: CLOSER
    recipe: cub200/closer
