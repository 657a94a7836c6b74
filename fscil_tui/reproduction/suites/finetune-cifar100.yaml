description: Fine-tuning on CIFAR-100
note: The published row comes from another base model and other settings.
rows:
  - label: Fine-tuning
    recipe: cifar100/finetune
    published: Finetune
