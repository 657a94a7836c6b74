# Needs CIFAR-100 (downloaded on first use).
# Start it with: fscil run cifar100/clom-elasticface
extends: cifar100/clom-no-relation
description: "CLOM, Table 11: both branches with ElasticFace"
method: {loss: elasticface}
