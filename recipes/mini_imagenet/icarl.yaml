# Start it with: fscil run mini_imagenet/icarl
extends: mini_imagenet/baseline
description: "The baseline, then iCaRL, with 20 exemplars of each class"
incremental: {name: icarl}
