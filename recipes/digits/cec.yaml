# Start it with: fscil run digits/cec
extends: digits/baseline
description: "CEC on scikit-learn's digits"
method: {name: cec, episodic: {epochs: 2, episodes: 10, way: 4, batch_size: 24}}
incremental: {name: cec}
