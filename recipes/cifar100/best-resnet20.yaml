# Needs CIFAR-100 (downloaded on first use). Start it with: fscil run cifar100/best-resnet20
# Its parts and settings were chosen on held-out base classes; see docs/results.md.
extends: cifar100/baseline
description: "Our own recipe on ResNet-20: Muon, inner layers and calibrated class means"
data: {spare_images: 95}
train: {epochs: 35, schedule: cosine, warmup_steps: 100, weight_decay: 1e-3, muon_lr: 0.03}
features:
  mirror: true
  layers: [block6, block7, block8, block9]
  regions: [top, bottom, centre]
incremental:
  name: calibrated
  power: 0.75
  shrinkage: 1
  inner_weight: 8
  join_parts: true
  novel_bonus: 0.09
runtime: {previews: 2}
