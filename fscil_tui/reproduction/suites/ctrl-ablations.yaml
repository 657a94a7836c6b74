description: CTRL-FSCIL's Figs. 3 to 7, on CIFAR-100
note: The paper draws its ablations as figures, and prints no numbers for them.
rows:
  - label: CTRL-FSCIL
    recipe: cifar100/ctrl
    published: CTRL-FSCIL
  - label: CTRL-FSCIL without proxy anchoring
    recipe: cifar100/ctrl-no-anchoring
  - label: CTRL-FSCIL without the novel-novel term
    recipe: cifar100/ctrl-no-novel-novel
  - label: CTRL-FSCIL without discriminability boosting
    recipe: cifar100/ctrl-no-boosting
  - label: CTRL-FSCIL with boosting on the base classes
    recipe: cifar100/ctrl-direct
  - label: CTRL-FSCIL with plain fine-tuning
    recipe: cifar100/ctrl-finetune
  - label: CTRL-FSCIL without balance weights
    recipe: cifar100/ctrl-no-balance
