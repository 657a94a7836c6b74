# Needs CIFAR-100 (downloaded on first use).
# Start it with: fscil run cifar100/clom-no-relation
extends: cifar100/clom
description: "CLOM, Table 5, + Margin: one margin for each branch"
method: {relation_mapping: false}
