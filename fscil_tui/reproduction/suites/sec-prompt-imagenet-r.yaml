description: SEC-Prompt on ImageNet-R
rows:
  - label: SEC-Prompt
    recipe: imagenet_r/sec-prompt
    published: SEC-Prompt (F)
