"""The nearest class mean (NCM) after whitening by the base classes' within-class covariance."""

from typing import Any, TypeVar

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
HINT = "Use incremental.name=class_mean, or features of fewer dimensions"

Rows = TypeVar("Rows", bound=Any)  # arrays, or tensors for ONNX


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
        check_dimension(model, self.name)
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
        pairs = zip(parts, self.transforms, strict=True)
        whitened = [whiten(part - centre, matrix) for part, (centre, matrix) in pairs]
        return np.hstack([l2_normalise(part) for part in whitened])


def check_dimension(model: TrainedModel, classifier: str) -> None:
    if (dimension := max(model.parts.values())) > LARGEST_DIMENSION:
        raise InputError(
            f"incremental.name={classifier} on features of {dimension:,} dimensions: whitening "
            f"takes at most {LARGEST_DIMENSION:,}. {HINT}"
        )


def whitening(features: Floats, labels: Ints, shrinkage: float) -> Floats:
    """Return the matrix with which `whiten` undoes the shrunk within-class covariance.

    It is D x D, or with N <= D / 2 samples, the N x D directions that `whiten` subtracts.
    """
    count, dimension = features.shape
    is_wide = 2 * count <= dimension
    entries = count * (count + dimension // 4) if is_wide else dimension**2
    work = f"whitening {count:,} base images of {dimension:,} dimensions"
    require_memory(BYTES_PER_ENTRY * entries, work, HINT)
    means = class_means(features, labels)
    if is_wide:
        return _low_rank_whitening(features - means[labels], shrinkage)
    scatter = np.zeros((dimension, dimension))
    for rows in blocks(count):
        residuals = features[rows] - means[labels[rows]]
        scatter += residuals.T @ residuals
    values, vectors = np.linalg.eigh(scatter / count)
    shrunk = values.clip(min=0) + _added_variance(values.mean(), shrinkage)
    matrix: Floats = (vectors / np.sqrt(shrunk)).astype(np.float32)
    return matrix


def whiten(rows: Rows, matrix: Rows) -> Rows:
    """Whiten centred rows, up to a rotation and a scale, which leave their cosines as they are."""
    is_square = matrix.shape[0] == matrix.shape[1]
    whitened: Rows = rows @ matrix if is_square else rows - (rows @ matrix.T) @ matrix
    return whitened


def _low_rank_whitening(residuals: Floats, shrinkage: float) -> Floats:
    """Return U such that (S + s I)^(-1/2) is a multiple of I - U' U, for S = R' R / N.

    S has the eigenvalues of the N x N matrix R R' / N, and the others are zero.
    """
    count, dimension = residuals.shape
    values, vectors = np.linalg.eigh((residuals @ residuals.T).astype(np.float64) / count)
    added = _added_variance(values.sum() / dimension, shrinkage)
    shrunk = values.clip(min=0) + added
    scaled = vectors / np.sqrt(count * (shrunk + np.sqrt(added * shrunk)))
    directions: Floats = scaled.T.astype(residuals.dtype) @ residuals
    return directions


def _added_variance(mean_eigenvalue: float, shrinkage: float) -> float:
    # With one image of each class there is no variance, and any small value serves.
    return shrinkage * (mean_eigenvalue if mean_eigenvalue > 1e-24 else 1e-12)
