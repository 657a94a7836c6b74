description: Fine-tuning on miniImageNet
note: The published row comes from another base model and other settings.
rows:
  - label: Fine-tuning
    recipe: mini_imagenet/finetune
    published: Finetune
