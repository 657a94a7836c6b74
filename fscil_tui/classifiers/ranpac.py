"""RanPAC (NeurIPS 2023): ridge regression on a fixed random ReLU layer, from running sums."""

import numpy as np
from pydantic import Field

from fscil_tui.classifiers.interface import (
    Classifier,
    Floats,
    Learner,
    TrainedModel,
    blocks,
    l2_normalise_parts,
)
from fscil_tui.data.protocol import Ints


class Ranpac(Classifier):
    width: int = Field(default=2000, ge=1, le=20_000)
    ridge: float = Field(default=1.0, ge=1e-4)
    weigh_classes: bool = True

    def build(self, model: TrainedModel) -> Learner:
        return RanpacLearner(model, self)


class RanpacLearner(Learner):
    def __init__(self, model: TrainedModel, settings: Ranpac) -> None:
        self.model, self.settings = model, settings
        shape = (sum(model.parts.values()), settings.width)
        self.projection = np.random.default_rng(model.seed).standard_normal(shape, np.float32)
        self.gram = np.zeros((settings.width, settings.width))
        self.sums = np.zeros((settings.width, 0))
        self.weights = self.sums.astype(np.float32)

    def learn(self, features: Floats, labels: Ints) -> None:
        new = labels - self.sums.shape[1]
        counts = np.bincount(new)
        roots = counts**-0.5 if self.settings.weigh_classes else np.ones(len(counts))
        targets = np.diag(roots.astype(np.float32))
        sums = np.zeros((self.settings.width, len(counts)))
        for rows in blocks(len(labels)):
            hidden = self.embed(features[rows])
            hidden *= targets.diagonal()[new[rows], None]
            self.gram += hidden.T @ hidden
            sums += hidden.T @ targets[new[rows]]
        self.sums = np.hstack([self.sums, sums])
        ridged = self.gram.copy()
        mean_eigenvalue = max(float(self.gram.diagonal().mean()), 1e-12)
        ridged[np.diag_indices_from(ridged)] += self.settings.ridge * mean_eigenvalue
        self.weights = np.linalg.solve(ridged, self.sums).astype(np.float32)

    def scores(self, features: Floats) -> Floats:
        return np.vstack([self.embed(features[r]) @ self.weights for r in blocks(len(features))])

    def embed(self, features: Floats) -> Floats:
        hidden = l2_normalise_parts(features, self.model) @ self.projection
        return hidden.clip(min=0, out=hidden)
