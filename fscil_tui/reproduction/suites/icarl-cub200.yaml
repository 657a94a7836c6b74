description: iCaRL on CUB-200
note: The published row comes from another base model and other settings.
rows:
  - label: iCaRL
    recipe: cub200/icarl
    published: iCaRL
