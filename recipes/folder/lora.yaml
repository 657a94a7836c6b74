# Needs the transformers and lora extras, and DINOv2's weights (downloaded on first use).
# Start it with: fscil run folder/lora data.root=FOLDER
extends: folder/dinov2
description: Your own photos, a folder for each class, with LoRA in DINOv2-small
transform: {crop: resized, min_area: 0.5, flip: true}
backbone:
  tuning: {name: lora, blocks: [8, 9, 10, 11], rank: 8}
method: {name: baseline}
train: {epochs: 5, batch_size: 32, optimizer: adamw, lr: 0.002, backbone_lr_factor: 0.25}
runtime: {previews: 0}
