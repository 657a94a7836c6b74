description: "CLOM's Table 5 on CUB-200: its modules, added one by one"
source: CLOM paper, Table 5
note: The paper calls these rows Baseline, + g, + Margin and + Relation.
rows:
  - label: Cosine baseline
    parts: []
    recipe: cub200/baseline
    paper: {first: 79.48, last: 57.78, novel_only: 45.97}
  - label: CLOM without margins
    parts: [g]
    recipe: cub200/clom
    overrides:
      - method.relation_mapping=false
      - "method.negative_margin={average: 0, upper: 0}"
      - "method.positive_margin={average: 0, upper: 0}"
    paper: {first: 79.39, last: 57.21, novel_only: 47.13}
  - label: CLOM without relation mapping
    parts: [g, Margin]
    recipe: cub200/clom
    overrides:
      - method.relation_mapping=false
    paper: {first: 79.47, last: 58.73, novel_only: 49.93}
  - label: CLOM
    parts: [g, Margin, Relation]
    recipe: cub200/clom
    paper: {first: 79.57, last: 59.58, novel_only: 50.89}
