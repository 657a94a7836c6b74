description: "CLOM's Table 10 on CIFAR-100: every pair of margins, without relation mapping"
source: CLOM paper, Table 10
note: The first margin is the backbone's, and the second the projection's.
rows:
  - label: CLOM with margins -0.5 and -0.5
    recipe: cifar100/clom-no-relation
    overrides: [method.negative_margin.average=-0.5, method.positive_margin.average=-0.5]
    paper: {last: 41.16}
  - label: CLOM with margins -0.5 and -0.4
    recipe: cifar100/clom-no-relation
    overrides: [method.negative_margin.average=-0.5, method.positive_margin.average=-0.4]
    paper: {last: 42.51}
  - label: CLOM with margins -0.5 and -0.3
    recipe: cifar100/clom-no-relation
    overrides: [method.negative_margin.average=-0.5, method.positive_margin.average=-0.3]
    paper: {last: 43.30}
  - label: CLOM with margins -0.5 and -0.2
    recipe: cifar100/clom-no-relation
    overrides: [method.negative_margin.average=-0.5, method.positive_margin.average=-0.2]
    paper: {last: 45.68}
  - label: CLOM with margins -0.5 and -0.1
    recipe: cifar100/clom-no-relation
    overrides: [method.negative_margin.average=-0.5, method.positive_margin.average=-0.1]
    paper: {last: 47.93}
  - label: CLOM with margins -0.5 and 0.0
    recipe: cifar100/clom-no-relation
    overrides: [method.negative_margin.average=-0.5, method.positive_margin.average=0.0]
    paper: {last: 49.33}
  - label: CLOM with margins -0.5 and 0.1
    recipe: cifar100/clom-no-relation
    overrides: [method.negative_margin.average=-0.5, method.positive_margin.average=0.1]
    paper: {last: 49.25}
  - label: CLOM with margins -0.5 and 0.2
    recipe: cifar100/clom-no-relation
    overrides: [method.negative_margin.average=-0.5, method.positive_margin.average=0.2]
    paper: {last: 49.27}
  - label: CLOM with margins -0.5 and 0.3
    recipe: cifar100/clom-no-relation
    overrides: [method.negative_margin.average=-0.5, method.positive_margin.average=0.3]
    paper: {last: 48.53}
  - label: CLOM with margins -0.5 and 0.4
    recipe: cifar100/clom-no-relation
    overrides: [method.negative_margin.average=-0.5, method.positive_margin.average=0.4]
    paper: {last: 48.01}
  - label: CLOM with margins -0.4 and -0.5
    recipe: cifar100/clom-no-relation
    overrides: [method.negative_margin.average=-0.4, method.positive_margin.average=-0.5]
    paper: {last: 42.24}
  - label: CLOM with margins -0.4 and -0.4
    recipe: cifar100/clom-no-relation
    overrides: [method.negative_margin.average=-0.4, method.positive_margin.average=-0.4]
    paper: {last: 42.37}
  - label: CLOM with margins -0.4 and -0.3
    recipe: cifar100/clom-no-relation
    overrides: [method.negative_margin.average=-0.4, method.positive_margin.average=-0.3]
    paper: {last: 44.37}
  - label: CLOM with margins -0.4 and -0.2
    recipe: cifar100/clom-no-relation
    overrides: [method.negative_margin.average=-0.4, method.positive_margin.average=-0.2]
    paper: {last: 45.96}
  - label: CLOM with margins -0.4 and -0.1
    recipe: cifar100/clom-no-relation
    overrides: [method.negative_margin.average=-0.4, method.positive_margin.average=-0.1]
    paper: {last: 48.17}
  - label: CLOM with margins -0.4 and 0.0
    recipe: cifar100/clom-no-relation
    overrides: [method.negative_margin.average=-0.4, method.positive_margin.average=0.0]
    paper: {last: 48.93}
  - label: CLOM with margins -0.4 and 0.1
    recipe: cifar100/clom-no-relation
    overrides: [method.negative_margin.average=-0.4, method.positive_margin.average=0.1]
    paper: {last: 48.94}
  - label: CLOM with margins -0.4 and 0.2
    recipe: cifar100/clom-no-relation
    overrides: [method.negative_margin.average=-0.4, method.positive_margin.average=0.2]
    paper: {last: 48.76}
  - label: CLOM with margins -0.4 and 0.3
    recipe: cifar100/clom-no-relation
    overrides: [method.negative_margin.average=-0.4, method.positive_margin.average=0.3]
    paper: {last: 49.01}
  - label: CLOM with margins -0.4 and 0.4
    recipe: cifar100/clom-no-relation
    overrides: [method.negative_margin.average=-0.4, method.positive_margin.average=0.4]
    paper: {last: 47.15}
  - label: CLOM with margins -0.3 and -0.5
    recipe: cifar100/clom-no-relation
    overrides: [method.negative_margin.average=-0.3, method.positive_margin.average=-0.5]
    paper: {last: 43.99}
  - label: CLOM with margins -0.3 and -0.4
    recipe: cifar100/clom-no-relation
    overrides: [method.negative_margin.average=-0.3, method.positive_margin.average=-0.4]
    paper: {last: 44.45}
  - label: CLOM with margins -0.3 and -0.3
    recipe: cifar100/clom-no-relation
    overrides: [method.negative_margin.average=-0.3, method.positive_margin.average=-0.3]
    paper: {last: 45.06}
  - label: CLOM with margins -0.3 and -0.2
    recipe: cifar100/clom-no-relation
    overrides: [method.negative_margin.average=-0.3, method.positive_margin.average=-0.2]
    paper: {last: 45.85}
  - label: CLOM with margins -0.3 and -0.1
    recipe: cifar100/clom-no-relation
    overrides: [method.negative_margin.average=-0.3, method.positive_margin.average=-0.1]
    paper: {last: 47.51}
  - label: CLOM with margins -0.3 and 0.0
    recipe: cifar100/clom-no-relation
    overrides: [method.negative_margin.average=-0.3, method.positive_margin.average=0.0]
    paper: {last: 48.90}
  - label: CLOM with margins -0.3 and 0.1
    recipe: cifar100/clom-no-relation
    overrides: [method.negative_margin.average=-0.3, method.positive_margin.average=0.1]
    paper: {last: 49.38}
  - label: CLOM with margins -0.3 and 0.2
    recipe: cifar100/clom-no-relation
    overrides: [method.negative_margin.average=-0.3, method.positive_margin.average=0.2]
    paper: {last: 49.09}
  - label: CLOM with margins -0.3 and 0.3
    recipe: cifar100/clom-no-relation
    overrides: [method.negative_margin.average=-0.3, method.positive_margin.average=0.3]
    paper: {last: 48.87}
  - label: CLOM with margins -0.3 and 0.4
    recipe: cifar100/clom-no-relation
    overrides: [method.negative_margin.average=-0.3, method.positive_margin.average=0.4]
    paper: {last: 48.08}
  - label: CLOM with margins -0.2 and -0.5
    recipe: cifar100/clom-no-relation
    overrides: [method.negative_margin.average=-0.2, method.positive_margin.average=-0.5]
    paper: {last: 45.05}
  - label: CLOM with margins -0.2 and -0.4
    recipe: cifar100/clom-no-relation
    overrides: [method.negative_margin.average=-0.2, method.positive_margin.average=-0.4]
    paper: {last: 44.71}
  - label: CLOM with margins -0.2 and -0.3
    recipe: cifar100/clom-no-relation
    overrides: [method.negative_margin.average=-0.2, method.positive_margin.average=-0.3]
    paper: {last: 45.61}
  - label: CLOM with margins -0.2 and -0.2
    recipe: cifar100/clom-no-relation
    overrides: [method.negative_margin.average=-0.2, method.positive_margin.average=-0.2]
    paper: {last: 45.85}
  - label: CLOM with margins -0.2 and -0.1
    recipe: cifar100/clom-no-relation
    overrides: [method.negative_margin.average=-0.2, method.positive_margin.average=-0.1]
    paper: {last: 48.20}
  - label: CLOM with margins -0.2 and 0.0
    recipe: cifar100/clom-no-relation
    overrides: [method.negative_margin.average=-0.2, method.positive_margin.average=0.0]
    paper: {last: 48.08}
  - label: CLOM with margins -0.2 and 0.1
    recipe: cifar100/clom-no-relation
    overrides: [method.negative_margin.average=-0.2, method.positive_margin.average=0.1]
    paper: {last: 49.60}
  - label: CLOM with margins -0.2 and 0.2
    recipe: cifar100/clom-no-relation
    overrides: [method.negative_margin.average=-0.2, method.positive_margin.average=0.2]
    paper: {last: 48.65}
  - label: CLOM with margins -0.2 and 0.3
    recipe: cifar100/clom-no-relation
    overrides: [method.negative_margin.average=-0.2, method.positive_margin.average=0.3]
    paper: {last: 48.53}
  - label: CLOM with margins -0.2 and 0.4
    recipe: cifar100/clom-no-relation
    overrides: [method.negative_margin.average=-0.2, method.positive_margin.average=0.4]
    paper: {last: 48.08}
  - label: CLOM with margins -0.1 and -0.5
    recipe: cifar100/clom-no-relation
    overrides: [method.negative_margin.average=-0.1, method.positive_margin.average=-0.5]
    paper: {last: 47.50}
  - label: CLOM with margins -0.1 and -0.4
    recipe: cifar100/clom-no-relation
    overrides: [method.negative_margin.average=-0.1, method.positive_margin.average=-0.4]
    paper: {last: 47.11}
  - label: CLOM with margins -0.1 and -0.3
    recipe: cifar100/clom-no-relation
    overrides: [method.negative_margin.average=-0.1, method.positive_margin.average=-0.3]
    paper: {last: 46.71}
  - label: CLOM with margins -0.1 and -0.2
    recipe: cifar100/clom-no-relation
    overrides: [method.negative_margin.average=-0.1, method.positive_margin.average=-0.2]
    paper: {last: 46.69}
  - label: CLOM with margins -0.1 and -0.1
    recipe: cifar100/clom-no-relation
    overrides: [method.negative_margin.average=-0.1, method.positive_margin.average=-0.1]
    paper: {last: 47.99}
  - label: CLOM with margins -0.1 and 0.0
    recipe: cifar100/clom-no-relation
    overrides: [method.negative_margin.average=-0.1, method.positive_margin.average=0.0]
    paper: {last: 48.87}
  - label: CLOM with margins -0.1 and 0.1
    recipe: cifar100/clom-no-relation
    overrides: [method.negative_margin.average=-0.1, method.positive_margin.average=0.1]
    paper: {last: 48.92}
  - label: CLOM with margins -0.1 and 0.2
    recipe: cifar100/clom-no-relation
    overrides: [method.negative_margin.average=-0.1, method.positive_margin.average=0.2]
    paper: {last: 49.21}
  - label: CLOM with margins -0.1 and 0.3
    recipe: cifar100/clom-no-relation
    overrides: [method.negative_margin.average=-0.1, method.positive_margin.average=0.3]
    paper: {last: 48.55}
  - label: CLOM with margins -0.1 and 0.4
    recipe: cifar100/clom-no-relation
    overrides: [method.negative_margin.average=-0.1, method.positive_margin.average=0.4]
    paper: {last: 47.99}
  - label: CLOM with margins 0.0 and -0.5
    recipe: cifar100/clom-no-relation
    overrides: [method.negative_margin.average=0.0, method.positive_margin.average=-0.5]
    paper: {last: 47.38}
  - label: CLOM with margins 0.0 and -0.4
    recipe: cifar100/clom-no-relation
    overrides: [method.negative_margin.average=0.0, method.positive_margin.average=-0.4]
    paper: {last: 47.7}
  - label: CLOM with margins 0.0 and -0.3
    recipe: cifar100/clom-no-relation
    overrides: [method.negative_margin.average=0.0, method.positive_margin.average=-0.3]
    paper: {last: 47.00}
  - label: CLOM with margins 0.0 and -0.2
    recipe: cifar100/clom-no-relation
    overrides: [method.negative_margin.average=0.0, method.positive_margin.average=-0.2]
    paper: {last: 47.94}
  - label: CLOM with margins 0.0 and -0.1
    recipe: cifar100/clom-no-relation
    overrides: [method.negative_margin.average=0.0, method.positive_margin.average=-0.1]
    paper: {last: 47.43}
  - label: CLOM with margins 0.0 and 0.0
    recipe: cifar100/clom-no-relation
    overrides: [method.negative_margin.average=0.0, method.positive_margin.average=0.0]
    paper: {last: 48.48}
  - label: CLOM with margins 0.0 and 0.1
    recipe: cifar100/clom-no-relation
    overrides: [method.negative_margin.average=0.0, method.positive_margin.average=0.1]
    paper: {last: 48.67}
  - label: CLOM with margins 0.0 and 0.2
    recipe: cifar100/clom-no-relation
    overrides: [method.negative_margin.average=0.0, method.positive_margin.average=0.2]
    paper: {last: 49.14}
  - label: CLOM with margins 0.0 and 0.3
    recipe: cifar100/clom-no-relation
    overrides: [method.negative_margin.average=0.0, method.positive_margin.average=0.3]
    paper: {last: 47.96}
  - label: CLOM with margins 0.0 and 0.4
    recipe: cifar100/clom-no-relation
    overrides: [method.negative_margin.average=0.0, method.positive_margin.average=0.4]
    paper: {last: 47.87}
  - label: CLOM with margins 0.1 and -0.5
    recipe: cifar100/clom-no-relation
    overrides: [method.negative_margin.average=0.1, method.positive_margin.average=-0.5]
    paper: {last: 47.32}
  - label: CLOM with margins 0.1 and -0.4
    recipe: cifar100/clom-no-relation
    overrides: [method.negative_margin.average=0.1, method.positive_margin.average=-0.4]
    paper: {last: 48.14}
  - label: CLOM with margins 0.1 and -0.3
    recipe: cifar100/clom-no-relation
    overrides: [method.negative_margin.average=0.1, method.positive_margin.average=-0.3]
    paper: {last: 48.01}
  - label: CLOM with margins 0.1 and -0.2
    recipe: cifar100/clom-no-relation
    overrides: [method.negative_margin.average=0.1, method.positive_margin.average=-0.2]
    paper: {last: 47.96}
  - label: CLOM with margins 0.1 and -0.1
    recipe: cifar100/clom-no-relation
    overrides: [method.negative_margin.average=0.1, method.positive_margin.average=-0.1]
    paper: {last: 47.95}
  - label: CLOM with margins 0.1 and 0.0
    recipe: cifar100/clom-no-relation
    overrides: [method.negative_margin.average=0.1, method.positive_margin.average=0.0]
    paper: {last: 48.37}
  - label: CLOM with margins 0.1 and 0.1
    recipe: cifar100/clom-no-relation
    overrides: [method.negative_margin.average=0.1, method.positive_margin.average=0.1]
    paper: {last: 47.62}
  - label: CLOM with margins 0.1 and 0.2
    recipe: cifar100/clom-no-relation
    overrides: [method.negative_margin.average=0.1, method.positive_margin.average=0.2]
    paper: {last: 48.02}
  - label: CLOM with margins 0.1 and 0.3
    recipe: cifar100/clom-no-relation
    overrides: [method.negative_margin.average=0.1, method.positive_margin.average=0.3]
    paper: {last: 48.35}
  - label: CLOM with margins 0.1 and 0.4
    recipe: cifar100/clom-no-relation
    overrides: [method.negative_margin.average=0.1, method.positive_margin.average=0.4]
    paper: {last: 47.32}
  - label: CLOM with margins 0.2 and -0.5
    recipe: cifar100/clom-no-relation
    overrides: [method.negative_margin.average=0.2, method.positive_margin.average=-0.5]
    paper: {last: 47.44}
  - label: CLOM with margins 0.2 and -0.4
    recipe: cifar100/clom-no-relation
    overrides: [method.negative_margin.average=0.2, method.positive_margin.average=-0.4]
    paper: {last: 46.66}
  - label: CLOM with margins 0.2 and -0.3
    recipe: cifar100/clom-no-relation
    overrides: [method.negative_margin.average=0.2, method.positive_margin.average=-0.3]
    paper: {last: 47.7}
  - label: CLOM with margins 0.2 and -0.2
    recipe: cifar100/clom-no-relation
    overrides: [method.negative_margin.average=0.2, method.positive_margin.average=-0.2]
    paper: {last: 47.05}
  - label: CLOM with margins 0.2 and -0.1
    recipe: cifar100/clom-no-relation
    overrides: [method.negative_margin.average=0.2, method.positive_margin.average=-0.1]
    paper: {last: 47.27}
  - label: CLOM with margins 0.2 and 0.0
    recipe: cifar100/clom-no-relation
    overrides: [method.negative_margin.average=0.2, method.positive_margin.average=0.0]
    paper: {last: 47.21}
  - label: CLOM with margins 0.2 and 0.1
    recipe: cifar100/clom-no-relation
    overrides: [method.negative_margin.average=0.2, method.positive_margin.average=0.1]
    paper: {last: 47.40}
  - label: CLOM with margins 0.2 and 0.2
    recipe: cifar100/clom-no-relation
    overrides: [method.negative_margin.average=0.2, method.positive_margin.average=0.2]
    paper: {last: 47.55}
  - label: CLOM with margins 0.2 and 0.3
    recipe: cifar100/clom-no-relation
    overrides: [method.negative_margin.average=0.2, method.positive_margin.average=0.3]
    paper: {last: 47.64}
  - label: CLOM with margins 0.2 and 0.4
    recipe: cifar100/clom-no-relation
    overrides: [method.negative_margin.average=0.2, method.positive_margin.average=0.4]
    paper: {last: 46.65}
  - label: CLOM with margins 0.3 and -0.5
    recipe: cifar100/clom-no-relation
    overrides: [method.negative_margin.average=0.3, method.positive_margin.average=-0.5]
    paper: {last: 46.61}
  - label: CLOM with margins 0.3 and -0.4
    recipe: cifar100/clom-no-relation
    overrides: [method.negative_margin.average=0.3, method.positive_margin.average=-0.4]
    paper: {last: 46.23}
  - label: CLOM with margins 0.3 and -0.3
    recipe: cifar100/clom-no-relation
    overrides: [method.negative_margin.average=0.3, method.positive_margin.average=-0.3]
    paper: {last: 46.29}
  - label: CLOM with margins 0.3 and -0.2
    recipe: cifar100/clom-no-relation
    overrides: [method.negative_margin.average=0.3, method.positive_margin.average=-0.2]
    paper: {last: 46.21}
  - label: CLOM with margins 0.3 and -0.1
    recipe: cifar100/clom-no-relation
    overrides: [method.negative_margin.average=0.3, method.positive_margin.average=-0.1]
    paper: {last: 47.01}
  - label: CLOM with margins 0.3 and 0.0
    recipe: cifar100/clom-no-relation
    overrides: [method.negative_margin.average=0.3, method.positive_margin.average=0.0]
    paper: {last: 47.11}
  - label: CLOM with margins 0.3 and 0.1
    recipe: cifar100/clom-no-relation
    overrides: [method.negative_margin.average=0.3, method.positive_margin.average=0.1]
    paper: {last: 46.73}
  - label: CLOM with margins 0.3 and 0.2
    recipe: cifar100/clom-no-relation
    overrides: [method.negative_margin.average=0.3, method.positive_margin.average=0.2]
    paper: {last: 46.37}
  - label: CLOM with margins 0.3 and 0.3
    recipe: cifar100/clom-no-relation
    overrides: [method.negative_margin.average=0.3, method.positive_margin.average=0.3]
    paper: {last: 46.55}
  - label: CLOM with margins 0.3 and 0.4
    recipe: cifar100/clom-no-relation
    overrides: [method.negative_margin.average=0.3, method.positive_margin.average=0.4]
    paper: {last: 45.68}
  - label: CLOM with margins 0.4 and -0.5
    recipe: cifar100/clom-no-relation
    overrides: [method.negative_margin.average=0.4, method.positive_margin.average=-0.5]
    paper: {last: 45.37}
  - label: CLOM with margins 0.4 and -0.4
    recipe: cifar100/clom-no-relation
    overrides: [method.negative_margin.average=0.4, method.positive_margin.average=-0.4]
    paper: {last: 45.35}
  - label: CLOM with margins 0.4 and -0.3
    recipe: cifar100/clom-no-relation
    overrides: [method.negative_margin.average=0.4, method.positive_margin.average=-0.3]
    paper: {last: 45.81}
  - label: CLOM with margins 0.4 and -0.2
    recipe: cifar100/clom-no-relation
    overrides: [method.negative_margin.average=0.4, method.positive_margin.average=-0.2]
    paper: {last: 45.70}
  - label: CLOM with margins 0.4 and -0.1
    recipe: cifar100/clom-no-relation
    overrides: [method.negative_margin.average=0.4, method.positive_margin.average=-0.1]
    paper: {last: 46.26}
  - label: CLOM with margins 0.4 and 0.0
    recipe: cifar100/clom-no-relation
    overrides: [method.negative_margin.average=0.4, method.positive_margin.average=0.0]
    paper: {last: 46.69}
  - label: CLOM with margins 0.4 and 0.1
    recipe: cifar100/clom-no-relation
    overrides: [method.negative_margin.average=0.4, method.positive_margin.average=0.1]
    paper: {last: 45.79}
  - label: CLOM with margins 0.4 and 0.2
    recipe: cifar100/clom-no-relation
    overrides: [method.negative_margin.average=0.4, method.positive_margin.average=0.2]
    paper: {last: 46.51}
  - label: CLOM with margins 0.4 and 0.3
    recipe: cifar100/clom-no-relation
    overrides: [method.negative_margin.average=0.4, method.positive_margin.average=0.3]
    paper: {last: 46.08}
  - label: CLOM with margins 0.4 and 0.4
    recipe: cifar100/clom-no-relation
    overrides: [method.negative_margin.average=0.4, method.positive_margin.average=0.4]
    paper: {last: 45.56}
