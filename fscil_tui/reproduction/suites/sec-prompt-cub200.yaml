description: SEC-Prompt on CUB-200
rows:
  - label: SEC-Prompt
    recipe: cub200/sec-prompt
