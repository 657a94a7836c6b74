# Needs CIFAR-100 (downloaded on first use).
# Start it with: fscil run cifar100/ctrl-finetune
extends: cifar100/ctrl
description: "CTRL-FSCIL, Fig. 6: plain fine-tuning in the sessions"
incremental: {objective: finetune}
