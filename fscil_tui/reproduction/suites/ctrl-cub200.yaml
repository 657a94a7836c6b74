description: CTRL-FSCIL on CUB-200
rows:
  - label: CTRL-FSCIL
    recipe: cub200/ctrl
    published: CTRL-FSCIL
