description: ASP on CUB-200
rows:
  - label: ASP
    recipe: cub200/asp
