description: The cosine classifier on scikit-learn's digits, then class means
seed: 0
checkpoint: null
data:
  name: digits
  base_classes: null
  way: null
  shot: 3
  base_shot: null
  class_seed: null
  class_order: null
  sessions_from: null
  shot_seed: null
  base_images: 12
  spare_images: 3
  hold_out: null
transform:
  size: 16
  crop: pad
  pad: 1
  min_area: 0.08
  max_area: 1.0
  square_crop: false
  interpolation: bilinear
  flip: false
  jitter: 0.0
  hue: 0.0
  jitter_probability: 1.0
  greyscale: 0.0
  autoaugment: null
  autoaugment_probability: 1.0
  cutout: 0
  turns: 1
  mixup:
    probability: 0.0
    alpha: 0.8
  cutmix:
    probability: 0.0
    alpha: 1.0
  test_resize: null
  test_keep_aspect: true
  mean: null
  std: null
backbone:
  name: resnet12
  widths: [4, 4, 4, 8]
method:
  name: baseline
  temperature: 16.0
  margin: 0.0
  loss: cosine
train:
  epochs: 20
  batch_size: 24
  micro_batch: null
  way: null
  episodes: 50
  optimizer: sgd
  lr: 0.05
  muon_lr: null
  backbone_lr_factor: 1.0
  momentum: 0.9
  nesterov: true
  weight_decay: 0.0005
  clip_norm: null
  schedule: cosine
  milestones: [0.6, 0.7]
  decay: 0.1
  final_lr_fraction: 0.0
  warmup_steps: 2
  eval_mode: false
features:
  layers: []
  regions: [whole]
  mirror: false
  join_turns: concatenate
  transductive: false
incremental:
  name: class_mean
  parts: null
  transductive: false
  unlabelled: 0
runtime:
  precision: fp32
  compile: auto
  cuda_graph: true
  deterministic: false
  stream: auto
  report_best_epoch: false
  previews: 0
  checkpoint_seconds: 30.0
