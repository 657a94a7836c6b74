# Needs CIFAR-100 (downloaded on first use). Start it with: fscil run cifar100/best-resnet20
# Its parts and settings were chosen on held-out base classes; see docs/results.md.
extends: cifar100/clom
description: "Our own recipe on ResNet-20: CLOM with Muon, inner layers and calibrated class means"
data: {spare_images: 95}
transform: {autoaugment: cifar10}
train: {epochs: 100, schedule: cosine, warmup_steps: 100, weight_decay: 1e-3, muon_lr: 0.03}
features:
  mirror: true
  layers: [block6, block7, block8, block9]
  regions: [top, bottom, centre]
incremental:
  name: calibrated
  parts: [positive, block6, block7, block8, block9]
  power: 0.75
  shrinkage: 2
  inner_weight: 8
  join_parts: true
  novel_bonus: 0.09
runtime: {previews: 2}
