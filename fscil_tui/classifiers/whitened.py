"""The nearest class mean (NCM) after whitening by the base classes' within-class covariance."""

import numpy as np
from pydantic import Field, PositiveFloat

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
from fscil_tui.errors import InputError
from fscil_tui.memory import require_memory

LARGEST_DIMENSION = 32_000  # a little beyond it, LAPACK cannot index its work space
BYTES_PER_ENTRY = 48  # of the covariance: six float64 matrices of its size are held at once


class Whitened(Classifier):
    """Nearest class mean (NCM) by the cosine in a Mahalanobis metric. It follows no one paper.

    In each part, m is the mean of the base session's features, S their within-class covariance,
    of dimension D, and p_c the mean of class c:

        W = (S + shrinkage tr(S) / D I)^(-1/2)
        score_c(x) = cos(W (x - m), W (p_c - m))
    """

    uses_seed = False

    shrinkage: PositiveFloat = Field(
        default=1.0,
        description="So many times the covariance's mean eigenvalue is added to each eigenvalue.",
    )

    def build(self, model: TrainedModel) -> Learner:
        check_whitening_fits(model, self.name)
        return WhitenedLearner(model, self.shrinkage)


class WhitenedLearner(ClassMeanLearner):
    def __init__(self, model: TrainedModel, shrinkage: float) -> None:
        super().__init__(model)
        self.shrinkage = shrinkage
        self.transforms: list[tuple[Floats, Floats]] = []  # each part's centre and whitening

    def fit_base(self, features: Floats, labels: Ints) -> None:
        for part in self.model.split(features).values():
            centre = self.in_precision(part.mean(axis=0, dtype=np.float64))
            self.transforms.append((centre, whitening(part, labels, self.shrinkage)))

    def embed(self, features: Floats) -> Floats:
        parts = self.model.split(self.in_precision(features)).values()
        whitened = [
            (part - centre) @ matrix
            for part, (centre, matrix) in zip(parts, self.transforms, strict=True)
        ]
        return np.hstack([l2_normalise(part) for part in whitened])


def check_whitening_fits(model: TrainedModel, classifier: str) -> None:
    dimension = max(model.parts.values())
    work = f"incremental.name={classifier} on features of {dimension:,} dimensions"
    hint = "Use incremental.name=class_mean, or features of fewer dimensions"
    if dimension > LARGEST_DIMENSION:
        raise InputError(f"{work}: whitening takes at most {LARGEST_DIMENSION:,}. {hint}")
    require_memory(BYTES_PER_ENTRY * dimension**2, work, hint)


def whitening(features: Floats, labels: Ints, shrinkage: float) -> Floats:
    """Inverts the root of the within-class covariance plus `shrinkage` x its mean eigenvalue."""
    means, dimension = class_means(features, labels), features.shape[1]
    scatter = np.zeros((dimension, dimension))
    for rows in blocks(len(labels)):
        residuals = features[rows] - means[labels[rows]]
        scatter += residuals.T @ residuals
    values, vectors = np.linalg.eigh(scatter / len(labels))
    # With one image of each class there is no variance, and any small value serves.
    mean_eigenvalue = values.mean() if values.mean() > 1e-24 else 1e-12
    shrunk = values.clip(min=0) + shrinkage * mean_eigenvalue
    matrix: Floats = (vectors / np.sqrt(shrunk)).astype(np.float32)
    return matrix
