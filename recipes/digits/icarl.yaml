# Start it with: fscil run digits/icarl
extends: digits/baseline
description: "The baseline, then iCaRL, with 20 exemplars of each class"
incremental: {name: icarl, train: {epochs: 5, batch_size: 64}}
