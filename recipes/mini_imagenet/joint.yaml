# Start it with: fscil run mini_imagenet/joint
extends: mini_imagenet/baseline
description: "The baseline, then training on all images so far in each session"
incremental: {name: joint}
