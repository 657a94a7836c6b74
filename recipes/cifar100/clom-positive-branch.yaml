# Needs CIFAR-100 (downloaded on first use).
# Start it with: fscil run cifar100/clom-positive-branch
extends: cifar100/clom
description: "CLOM scored on its positive-margin branch alone"
incremental: {parts: [positive]}
