description: "CLOM's Table 5 on miniImageNet: its modules, added one by one"
source: CLOM paper, Table 5
note: The paper calls these rows Baseline, + g, + Margin and + Relation.
rows:
  - label: Cosine baseline
    parts: []
    recipe: mini_imagenet/baseline
    paper: {first: 72.33, last: 46.58, novel_only: 31.02}
  - label: CLOM without margins
    parts: [g]
    recipe: mini_imagenet/clom
    overrides:
      - method.relation_mapping=false
      - "method.negative_margin={average: 0, upper: 0}"
      - "method.positive_margin={average: 0, upper: 0}"
    paper: {first: 72.60, last: 46.79, novel_only: 30.97}
  - label: CLOM without relation mapping
    parts: [g, Margin]
    recipe: mini_imagenet/clom
    overrides:
      - method.relation_mapping=false
    paper: {first: 72.93, last: 47.30, novel_only: 32.07}
  - label: CLOM
    parts: [g, Margin, Relation]
    recipe: mini_imagenet/clom
    paper: {first: 73.08, last: 48.00, novel_only: 33.60}
