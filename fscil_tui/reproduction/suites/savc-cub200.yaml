description: SAVC on CUB-200
rows:
  - label: SAVC
    recipe: cub200/savc
    published: SAVC
