# Needs CIFAR-100 (downloaded on first use) and, in practice, a GPU.
# Start it with: fscil run cifar100/best
# Its parts were compared on held-out classes at small scale only; see docs/results.md.
extends: cifar100/ctrl
description: "Our own recipe: ResNet-12 from scratch with Muon, and calibrated class means"
data: {spare_images: 95}
method: {name: baseline}
train: {epochs: 300, lr: 0.1, weight_decay: 1e-3, muon_lr: 0.03}
features: {mirror: true, layers: [block3]}
incremental: {name: calibrated, power: 1, shrinkage: 0.1, inner_weight: 0.3, novel_bonus: 0.06}
runtime: {previews: 2}
