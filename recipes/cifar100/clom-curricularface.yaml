# Needs CIFAR-100 (downloaded on first use).
# Start it with: fscil run cifar100/clom-curricularface
extends: cifar100/clom-no-relation
description: "CLOM, Table 11: both branches with CurricularFace"
method: {loss: curricularface}
