"""Class means after whitening by the base classes' within-class covariance."""

import numpy as np
from pydantic import PositiveFloat

from fscil_tui.classifiers.class_mean import ClassMeanLearner
from fscil_tui.classifiers.interface import (
    Classifier,
    Floats,
    Learner,
    TrainedModel,
    blocks,
    class_means,
    l2_normalise,
)
from fscil_tui.data.protocol import Ints


class Whitened(Classifier):
    shrinkage: PositiveFloat = 1.0

    def build(self, model: TrainedModel) -> Learner:
        return WhitenedLearner(model, self.shrinkage)


class WhitenedLearner(ClassMeanLearner):
    def __init__(self, model: TrainedModel, shrinkage: float) -> None:
        super().__init__(model)
        self.shrinkage = shrinkage
        self.transforms: list[tuple[Floats, Floats]] = []  # each part's centre and whitening

    def fit_base(self, features: Floats, labels: Ints) -> None:
        for part in self.model.split(features).values():
            centre = part.mean(axis=0, dtype=np.float64).astype(np.float32)
            self.transforms.append((centre, whitening(part, labels, self.shrinkage)))

    def embed(self, features: Floats) -> Floats:
        parts = zip(self.model.split(features).values(), self.transforms, strict=True)
        return np.hstack(
            [l2_normalise((part - centre) @ matrix) for part, (centre, matrix) in parts]
        )


def whitening(features: Floats, labels: Ints, shrinkage: float) -> Floats:
    """Inverts the root of the within-class covariance plus `shrinkage` x its mean eigenvalue."""
    means, scatter = class_means(features, labels), np.zeros((features.shape[1],) * 2)
    for rows in blocks(len(labels)):
        residuals = features[rows] - means[labels[rows]]
        scatter += residuals.T @ residuals
    values, vectors = np.linalg.eigh(scatter / len(labels))
    shrunk = values.clip(min=0) + shrinkage * max(values.mean(), 1e-12)
    matrix: Floats = (vectors / np.sqrt(shrunk)).astype(np.float32)
    return matrix
