description: CLOM and its baseline on miniImageNet
source: CLOM paper, Table 5
rows:
  - label: Cosine baseline
    recipe: mini_imagenet/baseline
    paper: {first: 72.33, last: 46.58, novel_only: 31.02}
  - label: CLOM
    recipe: mini_imagenet/clom
    published: CLOM
    paper: {novel_only: 33.60}
