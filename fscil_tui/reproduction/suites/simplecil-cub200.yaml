description: SimpleCIL on CUB-200
rows:
  - label: SimpleCIL
    recipe: cub200/simplecil
