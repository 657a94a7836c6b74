description: CLOM and its baseline on CIFAR-100
source: CLOM paper, Table 5
rows:
  - label: Cosine baseline
    recipe: cifar100/baseline
    paper: {first: 72.32, last: 47.02, novel_only: 37.40}
  - label: CLOM
    recipe: cifar100/clom
    published: CLOM
    paper: {novel_only: 41.17}
