description: RanPAC on CUB-200
rows:
  - label: RanPAC
    recipe: cub200/ranpac
