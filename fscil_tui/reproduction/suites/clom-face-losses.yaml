description: "CLOM's Table 11 on CIFAR-100: margins from face recognition"
source: CLOM paper, Table 11
note: The paper's four rows with TRAML and AMR-Loss have no recipe here.
rows:
  - label: Cosine baseline
    recipe: cifar100/baseline
    paper: {first: 72.32, last: 47.02, novel_only: 37.40}
  - label: Baseline with CurricularFace
    recipe: cifar100/baseline-curricularface
    paper: {first: 72.67, last: 47.22, novel_only: 35.77}
  - label: Baseline with AdaCos
    recipe: cifar100/baseline-adacos
    paper: {first: 72.55, last: 44.48, novel_only: 26.07}
  - label: Baseline with ElasticFace
    recipe: cifar100/baseline-elasticface
    paper: {first: 72.40, last: 47.09, novel_only: 36.60}
  - label: CLOM without relation mapping
    recipe: cifar100/clom-no-relation
    paper: {first: 73.72, last: 49.21, novel_only: 40.22}
  - label: CLOM with CurricularFace
    recipe: cifar100/clom-curricularface
    paper: {first: 74.10, last: 49.48, novel_only: 40.07}
  - label: CLOM with AdaCos
    recipe: cifar100/clom-adacos
    paper: {first: 73.83, last: 45.24, novel_only: 27.20}
  - label: CLOM with ElasticFace
    recipe: cifar100/clom-elasticface
    paper: {first: 74.09, last: 49.43, novel_only: 40.70}
  - label: CLOM
    recipe: cifar100/clom
    paper: {first: 74.20, last: 50.25, novel_only: 41.17}
