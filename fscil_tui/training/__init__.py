"""The one training loop, with its device set-up and batched augmentation."""
