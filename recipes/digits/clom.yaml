# Needs no download and no GPU. Start it with: fscil run digits/clom
description: "The demo: CLOM on scikit-learn's digits, in seconds on a CPU"
data: {name: digits}
transform: {size: 8, crop: pad, pad: 1}
backbone: {name: resnet20}
method: {name: clom}
train: {epochs: 6, batch_size: 64, lr: 0.05, schedule: cosine, warmup_steps: 10}
incremental: {name: class_mean}
runtime: {previews: 2}
