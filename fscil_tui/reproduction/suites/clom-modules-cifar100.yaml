description: "CLOM's Table 5 on CIFAR-100: its modules, added one by one"
source: CLOM paper, Table 5
note: The paper calls these rows Baseline, + g, + Margin and + Relation.
rows:
  - label: Cosine baseline
    parts: []
    recipe: cifar100/baseline
    paper: {first: 72.32, last: 47.02, novel_only: 37.40}
  - label: CLOM without margins
    parts: [g]
    recipe: cifar100/clom-no-margin
    paper: {first: 72.70, last: 48.37, novel_only: 39.55}
  - label: CLOM without relation mapping
    parts: [g, Margin]
    recipe: cifar100/clom-no-relation
    paper: {first: 73.72, last: 49.21, novel_only: 40.22}
  - label: CLOM
    parts: [g, Margin, Relation]
    recipe: cifar100/clom
    paper: {first: 74.20, last: 50.25, novel_only: 41.17}
