# Needs no download and no GPU. Start it with: fscil run digits/ctrl
extends: digits/clom
description: CTRL-FSCIL on scikit-learn's digits, with a narrow ResNet-12
transform: {size: 16, crop: resized, min_area: 0.8}
backbone: {name: resnet12, widths: [16, 32, 48, 64]}
method: {name: ctrl, hidden_width: 128, embedding_width: 128, proxies: 4}
train: {lr: 0.1, nesterov: false, final_lr_fraction: 0.01}
incremental: {name: ctrl, steps: 50}
