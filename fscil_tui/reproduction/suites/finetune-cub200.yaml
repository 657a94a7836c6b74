description: Fine-tuning on CUB-200
note: The published row comes from another base model and other settings.
rows:
  - label: Fine-tuning
    recipe: cub200/finetune
    published: Finetune
