description: CLOM and its baseline on CUB-200
source: CLOM paper, Table 5
rows:
  - label: Cosine baseline
    recipe: cub200/baseline
    paper: {first: 79.48, last: 57.78, novel_only: 45.97}
  - label: CLOM
    recipe: cub200/clom
    published: CLOM
    paper: {novel_only: 50.89}
