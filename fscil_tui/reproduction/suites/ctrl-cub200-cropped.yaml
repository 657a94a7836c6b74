description: CTRL-FSCIL on a copy of CUB-200 that is cropped to its bounding boxes
note: Point --data at such a copy. Its accuracies do not compare with the paper's.
rows:
  - label: CTRL-FSCIL, on cropped images
    recipe: cub200/ctrl
    overrides: [backbone.weights=timm/resnet18.tv_in1k]
