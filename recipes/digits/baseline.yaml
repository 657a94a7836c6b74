# Start it with: fscil run digits/baseline
extends: digits/clom
description: "The cosine classifier on scikit-learn's digits, then class means"
method: {name: baseline}
