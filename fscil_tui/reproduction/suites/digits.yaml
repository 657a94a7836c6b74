description: A quick check on scikit-learn's digits, with no download and no paper
rows:
  - label: Cosine baseline
    recipe: digits/baseline
  - label: CLOM
    recipe: digits/clom
  - label: CTRL-FSCIL
    recipe: digits/ctrl
  - label: NC-FSCIL
    recipe: digits/nc-fscil
