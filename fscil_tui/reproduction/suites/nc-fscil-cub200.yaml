description: NC-FSCIL on CUB-200
rows:
  - label: NC-FSCIL
    recipe: cub200/nc-fscil
    published: NC-FSCIL
