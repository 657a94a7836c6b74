# Start it with: fscil run digits/savc
extends: digits/baseline
description: "SAVC on scikit-learn's digits"
method:
  name: savc
  queue_size: 512
  key_momentum: 0.9
  small_crops: 2
  large_crop: {size: 8, flip: false}
  small_crop: {size: 8, min_area: 0.5, flip: false}
