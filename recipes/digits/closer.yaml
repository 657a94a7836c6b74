# Start it with: fscil run digits/closer
extends: digits/baseline
description: "CLOSER on scikit-learn's digits"
method: {name: closer}
train: {lr: 0.01}
