# Needs CUB-200-2011 and ImageNet weights (both downloaded on first use).
# Start it with: fscil run cub200/ctrl
extends: cub200/nc-fscil
description: "CTRL-FSCIL on a pre-trained ResNet-18, as we read its paper"
# The paper prints no scale for Eq. 3, and no start for the rows. Both were chosen on held-out classes.
method: {name: ctrl, proxies: 100, hidden_width: 1024, temperature: 8, start_at_anchors: true}
train: {epochs: 180}  # the paper's 45 epochs, of four passes each as in NC-FSCIL's code
incremental:
  name: ctrl
  lr: 0.02
  # The paper prints none of these four. They were chosen on held-out classes.
  balance: inverse
  loss_weight: 50
  clip_norm: 5
  repeat_novel_means: true
  steps: [75, 113, 151, 188, 226, 264, 302, 339, 377, 415]  # evenly through the paper's range
