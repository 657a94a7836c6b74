# Start it with: fscil run digits/fact
extends: digits/baseline
description: "FACT on scikit-learn's digits"
method: {name: fact, balance: 0.01}
incremental: {name: fact}
