description: APER on CUB-200
rows:
  - label: APER
    recipe: cub200/aper
