# Needs CUB-200-2011 and ImageNet weights (both downloaded on first use).
# Start it with: fscil run cub200/ctrl
extends: cub200/nc-fscil
description: "CTRL-FSCIL on a pre-trained ResNet-18, with the paper's settings"
method: {name: ctrl, proxies: 100, hidden_width: 1024}
train: {epochs: 45, warmup_steps: 56}  # NC-FSCIL's schedule, scaled from 80 epochs
incremental: {name: ctrl, steps: 100, lr: 0.02}
