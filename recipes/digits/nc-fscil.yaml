# Needs no download and no GPU.
# Start it with: fscil run digits/nc-fscil
extends: digits/ctrl
description: "NC-FSCIL on scikit-learn's digits, with a narrow ResNet-12"
method: {name: nc_fscil, embedding_width: 64}
incremental: {name: nc_fscil, steps: 50}
