description: CLOM at its own 224 pixels, on a copy of CUB-200 that is cropped to the birds
note: Point --data at such a copy. Its accuracies do not compare with the papers'.
rows:
  - label: Untrained backbone
    recipe: cub200/clom
    images: cropped
    backbone: ResNet-18, pre-trained
    overrides: [backbone.weights=timm/resnet18.tv_in1k, method.name=frozen]
  - label: CLOM
    recipe: cub200/clom
    images: cropped
    backbone: ResNet-18, pre-trained
    overrides: [backbone.weights=timm/resnet18.tv_in1k]
