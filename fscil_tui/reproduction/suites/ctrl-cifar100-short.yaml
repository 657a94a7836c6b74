description: CTRL-FSCIL on CIFAR-100, for the paper's printed 100 epochs of one pass each
rows:
  - label: CTRL-FSCIL, 100 of 400 epochs
    recipe: cifar100/ctrl
    overrides: [train.epochs=100, runtime.previews=0]
    published: CTRL-FSCIL
