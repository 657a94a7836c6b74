"""RanPAC: ridge regression on a fixed random ReLU layer, from running sums."""

from copy import copy
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from fscil_tui.classifiers.interface import (
    BLOCK_ROWS,
    Classifier,
    EmbeddingLearner,
    Floats,
    Learner,
    TrainedModel,
    blocks,
    l2_normalise_parts,
)
from fscil_tui.data.protocol import Ints
from fscil_tui.memory import require_memory

Doubles = NDArray[np.float64]

BYTES_PER_ENTRY = 40  # of the Gram matrix: five of its size, in float64, while it is decomposed


class Ranpac(Classifier):
    """RanPAC (McDonnell et al., NeurIPS 2023): ridge regression on a random ReLU projection.

    P is a fixed Gaussian D x width matrix, and h = ReLU(x P) for L2-normalised x. Over all samples
    so far, with one-hot labels y and weights a (1, or 1 / the class's count):

        G = sum a h' h,   C = sum a h' y,   scores(x) = h (G + ridge tr(G) / width I)^(-1) C

    Paper: https://arxiv.org/abs/2307.02251
    """

    width: int = Field(
        default=2000, ge=1, le=20_000, description="The dimension of the random projection."
    )
    ridge: float = Field(
        default=1.0, ge=1e-4, description="The penalty, in mean eigenvalues of the Gram matrix."
    )
    weigh_classes: bool = Field(
        default=True, description="Let each class count alike, however many images it has."
    )

    def build(self, model: TrainedModel) -> Learner:
        dimension = sum(model.parts.values())
        projection_and_block = 8 * (dimension + BLOCK_ROWS) * self.width
        require_memory(
            BYTES_PER_ENTRY * self.width**2 + projection_and_block,
            f"incremental.width={self.width} on features of {dimension:,} dimensions",
            "Give a smaller incremental.width",
        )
        return RanpacLearner(model, self)


class Sums:
    """The sums G of h' h and C of h' y, over the weighted rows h and y so far."""

    def __init__(self, width: int) -> None:
        self.gram, self.products = np.zeros((width, width)), np.zeros((width, 0))

    def add(self, hidden: Floats, targets: Floats) -> None:
        self.gram += hidden.T @ hidden
        self.products = _add_padded(self.products, hidden.T @ targets)

    def solve(self, ridge: float) -> NDArray[Any]:
        """Return the ridge regression's weights, (G + ridge tr(G) / width I)^(-1) C."""
        ridged = self.gram.copy()
        ridged[np.diag_indices_from(ridged)] += _penalty(ridge, self.gram.diagonal().mean())
        return np.linalg.solve(ridged, self.products)


class DecomposedSums:
    """The sums for a draw of shots, which adds a few rows to the base G = V diag(e) V'.

    With Z for those rows in the basis V, the Woodbury identity leaves a system as small as Z Z'.
    The decomposition costs about as much as one draw's solving would.
    """

    def __init__(self, base: Sums, dtype: type[np.floating[Any]]) -> None:
        self.values, vectors = np.linalg.eigh(base.gram)
        self.vectors, self.products = vectors.astype(dtype, copy=False), vectors.T @ base.products
        self.rows: Doubles = np.empty((0, len(vectors)))

    def __deepcopy__(self, memo: object) -> Self:
        return copy(self)  # no array changes in place

    @property
    def nbytes(self) -> int:
        """The size that `kept_bytes` reports: that of the plain sums, all that RanPAC must keep."""
        return int(8 * self.vectors.size + self.products.nbytes)

    def add(self, hidden: Floats, targets: Floats) -> None:
        rotated = (hidden @ self.vectors).astype(np.float64)
        self.rows = np.vstack([self.rows, rotated])
        self.products = _add_padded(self.products, rotated.T @ targets)

    def solve(self, ridge: float) -> NDArray[Any]:
        rows, products, width = self.rows, self.products, len(self.values)
        trace = self.values.sum() + np.square(rows).sum()
        diagonal = self.values + _penalty(ridge, trace / width)
        if len(rows) >= width:
            weights = np.linalg.solve(np.diag(diagonal) + rows.T @ rows, products)
        else:
            scaled = rows / diagonal
            small = np.linalg.solve(np.eye(len(rows)) + scaled @ rows.T, scaled @ products)
            weights = products / diagonal[:, None] - scaled.T @ small
        solution: NDArray[Any] = self.vectors @ weights.astype(self.vectors.dtype)
        return solution


def _add_padded(earlier: Doubles, more: NDArray[Any]) -> Doubles:
    """Add two matrices, padding the first with zeros for the second's further classes."""
    total: Doubles = np.pad(earlier, [(0, 0), (0, more.shape[1] - earlier.shape[1])]) + more
    return total


def _penalty(ridge: float, mean_eigenvalue: float) -> float:
    return ridge * max(float(mean_eigenvalue), 1e-12)


class RanpacLearner(EmbeddingLearner):
    def __init__(self, model: TrainedModel, settings: Ranpac) -> None:
        self.model, self.settings = model, settings
        shape = (sum(model.parts.values()), settings.width)
        self.projection = np.random.default_rng(model.seed).standard_normal(shape, np.float32)
        self.sums: Sums | DecomposedSums = Sums(settings.width)
        self._weights: Floats | None = None

    def learn(self, features: Floats, labels: Ints) -> None:
        if not self.sums.products.size:
            self.choose_precision(features, self.model)
        counts = np.bincount(labels).clip(min=1)
        # Scaling both sides by the root of a sample's weight weighs its squared error.
        roots = counts**-0.5 if self.settings.weigh_classes else np.ones(len(counts))
        targets = np.diag(self.in_precision(roots))
        for rows in blocks(len(labels)):
            hidden = self.embed(features[rows])
            hidden *= targets.diagonal()[labels[rows], None]
            self.sums.add(hidden, targets[labels[rows]])
        self._weights = None

    @property
    def weights(self) -> Floats:
        """The ridge weights, solved on first use so that an unscored session costs little."""
        if self._weights is None:
            self._weights = self.in_precision(self.sums.solve(self.settings.ridge))
        return self._weights

    def prepare_scores(self) -> None:
        self._weights = self.weights

    def prepare_draws(self) -> None:
        """Decompose the sums so far once, for all draws to share."""
        if isinstance(self.sums, Sums):
            self.sums = DecomposedSums(self.sums, self._working_dtype)

    def score_embedded(self, embedded: Floats) -> Floats:
        return embedded @ self.weights

    def embed(self, features: Floats) -> Floats:
        hidden = l2_normalise_parts(self.in_precision(features), self.model) @ self.projection
        return hidden.clip(min=0, out=hidden)
