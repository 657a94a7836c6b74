method: ctrl
parts: [backbone]
incremental:
  name: whitened
  parts: null
  shrinkage: 1.0
