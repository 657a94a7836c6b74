description: CTRL-FSCIL on scikit-learn's digits, with a narrow ResNet-12
seed: 0
data:
  name: digits
  shot_seed: null
  base_images: 12
  spare_images: 3
  hold_out: null
transform:
  size: 16
  crop: resized
  pad: 1
  min_area: 0.8
  interpolation: bilinear
  flip: false
  jitter: 0.0
  turns: 1
  mixup:
    probability: 0.0
    alpha: 0.8
  cutmix:
    probability: 0.0
    alpha: 1.0
  test_resize: null
  test_keep_aspect: true
backbone:
  name: resnet12
  widths: [2, 2, 4, 4]
method:
  name: ctrl
  hidden_width: 8
  embedding_width: 8
  proxies: 4
  temperature: 1.0
  anchoring_weight: 1.0
  base_novel_weight: 1.0
  novel_novel_weight: 1.0
  direct: false
  decay_proxies: false
train:
  epochs: 8
  batch_size: 24
  lr: 0.1
  muon_lr: null
  backbone_lr_factor: 1.0
  momentum: 0.9
  nesterov: false
  weight_decay: 0.0005
  schedule: cosine
  milestones: [0.6, 0.7]
  decay: 0.1
  final_lr_fraction: 0.01
  warmup_steps: 2
features:
  layers: []
  mirror: false
  join_turns: concatenate
incremental:
  name: ctrl
  parts: null
  steps: 5
  batch_size: 64
  lr: 0.2
  momentum: 0.9
  weight_decay: 0.0005
  warmup_steps: 5
  final_lr_fraction: 0.01
  balance: inverse
  clip_norm: 1.0
  objective: disentangle
runtime:
  precision: fp32
  compile: auto
  cuda_graph: true
  deterministic: false
  stream: auto
  report_best_epoch: false
  previews: 1
  checkpoint_seconds: 30.0
