# Needs the transformers extra, and DINOv2's weights (downloaded on first use).
# Start it with: fscil run folder/dinov2 data.root=FOLDER
extends: cifar100/dinov2
description: Your own photos, a folder for each class, on frozen DINOv2-small
# The whole photo is resized once, so no subject is cropped away and any program can do the same.
data: {name: folder, root: null, resolution: 224}
transform: {test_keep_aspect: false}
runtime: {precision: fp32}  # the same predictions on every machine, and in ONNX
