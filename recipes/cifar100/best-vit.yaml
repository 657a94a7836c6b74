# Needs the timm and lora extras, CIFAR-100 and ViT-B/16's weights (both downloaded on first use).
# Start it with: fscil run cifar100/best-vit
# Its size and its classifier were chosen on held-out base classes; see docs/results.md.
description: "Our own recipe on ViT-B/16: one epoch of LoRA, and calibrated class means"
data:
  name: cifar100
  base_images: 150  # so that the run fits a CPU
  spare_images: 20
transform: {size: 160, interpolation: bicubic, flip: true}
backbone:
  name: timm
  weights: vit_base_patch16_224.augreg_in21k_ft_in1k
  tuning: {name: lora, rank: 16}
method: {name: baseline}
train:
  epochs: 1
  batch_size: 16
  optimizer: adamw
  lr: 0.01
  backbone_lr_factor: 0.1
  warmup_steps: 10
  weight_decay: 0
features: {layers: [blocks.10]}
incremental: {name: calibrated, power: 1, shrinkage: 2, inner_weight: 0.3, novel_bonus: 0.05}
runtime: {previews: 0}
