# Needs CIFAR-100 (downloaded on first use).
# Start it with: fscil run cifar100/baseline-elasticface
extends: cifar100/baseline
description: "CLOM, Table 11: the baseline with ElasticFace"
method: {loss: elasticface}
