description: The rival methods on scikit-learn's digits, with no download and no paper
rows:
  - label: Cosine baseline
    recipe: digits/baseline
  - label: CEC
    recipe: digits/cec
  - label: FACT
    recipe: digits/fact
  - label: CLOSER
    recipe: digits/closer
  - label: SAVC
    recipe: digits/savc
  - label: Fine-tuning
    recipe: digits/finetune
  - label: iCaRL
    recipe: digits/icarl
  - label: Joint training
    recipe: digits/joint
