# Needs CIFAR-100 (downloaded on first use).
# Start it with: fscil run cifar100/baseline-curricularface
extends: cifar100/baseline
description: "CLOM, Table 11: the baseline with CurricularFace"
method: {loss: curricularface}
