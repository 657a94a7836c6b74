# Needs CIFAR-100 (downloaded on first use).
# Start it with: fscil run cifar100/clom-negative-branch
extends: cifar100/clom
description: "CLOM scored on its negative-margin branch alone"
incremental: {parts: [negative]}
