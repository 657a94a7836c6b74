description: CTRL-FSCIL and its rivals at 96 pixels, on a copy of CUB-200 that is cropped to the birds
note: Point --data at such a copy. Its accuracies do not compare with the papers'.
rows:
  - label: Untrained backbone
    recipe: cub200/nc-fscil
    images: cropped
    backbone: ResNet-18, pre-trained
    overrides: [backbone.weights=timm/resnet18.tv_in1k, data.resolution=160, transform.size=96,
      transform.test_resize=110, method.name=frozen, incremental.name=class_mean]
  - label: CLOM
    recipe: cub200/clom
    images: cropped
    backbone: ResNet-18, pre-trained
    overrides: [backbone.weights=timm/resnet18.tv_in1k, data.resolution=160, transform.size=96,
      transform.test_resize=110]
  - label: NC-FSCIL
    recipe: cub200/nc-fscil
    images: cropped
    backbone: ResNet-18, pre-trained
    overrides: [backbone.weights=timm/resnet18.tv_in1k, data.resolution=160, transform.size=96,
      transform.test_resize=110]
  - label: CTRL-FSCIL
    recipe: cub200/ctrl
    images: cropped
    backbone: ResNet-18, pre-trained
    overrides: [backbone.weights=timm/resnet18.tv_in1k, data.resolution=160, transform.size=96,
      transform.test_resize=110]
