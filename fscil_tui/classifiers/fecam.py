"""FeCAM: Mahalanobis distance under each class's own shrunk correlation matrix."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from pydantic import Field, PositiveFloat

from fscil_tui.classifiers.interface import (
    Classifier,
    ClassWiseLearner,
    Floats,
    Learner,
    TrainedModel,
    blocks,
    l2_normalise,
    l2_normalise_parts,
    signed_power,
)
from fscil_tui.classifiers.precision import sampled_rows
from fscil_tui.data.protocol import Ints, class_rows
from fscil_tui.memory import require_memory
from fscil_tui.threads import block_threads, map_blocks, one_thread

DIRECTIONS_AT_ONCE = 512


class Fecam(Classifier):
    """FeCAM (Goswami et al., NeurIPS 2023): Mahalanobis distance with a covariance per class.

    In each part, t(x) = sign(x) |x|^power. Class c has the mean p_c, and t has the covariance S_c
    over it, with the mean v on its diagonal and the mean w off it. R_c is the correlation matrix of

        S_c + shrinkage (v I + w (1 - I))

    and with d = normalise(t(x)) - normalise(t(p_c)), the score is -d' R_c^(-1) d.

    Each S_c is D x D. Paper and code: https://github.com/dipamgoswami/FeCAM
    """

    uses_seed = False

    shrinkage: float = Field(
        default=100.0,
        ge=0.01,
        le=1e6,
        description="So many times the mean variance is added on the covariance's diagonal, and "
        "the mean covariance off it.",
    )
    power: PositiveFloat = Field(
        default=0.5, le=2, description="The exponent of Tukey's transform; 1 is off."
    )

    def build(self, model: TrainedModel) -> Learner:
        return FecamLearner(model, self)


@dataclass(frozen=True)
class Ellipsoid:
    """One class's centre and inverse correlation matrix, in one part of the features.

    The matrix is diagonal minus low-rank (about a direction per sample), to spare a D x D product.
    """

    centre: Floats
    diagonal: Floats
    directions: Floats
    strengths: Floats

    @classmethod
    def around(cls, centre: Floats, samples: Floats, shrinkage: float) -> "Ellipsoid":
        count, dimension = samples.shape
        spread = (samples - samples.mean(0, dtype=np.float64)) / np.sqrt(max(count - 1, 1))
        variances = np.square(spread).sum(0)
        off_diagonal_sum = np.square(spread.sum(1)).sum() - variances.sum()
        mean_covariance = off_diagonal_sum / max(dimension * (dimension - 1), 1)
        # The shrunk covariance is spread' spread + everywhere * ones + floor * identity.
        everywhere = shrinkage * mean_covariance
        mean_variance = variances.mean()
        floor = max(shrinkage * (mean_variance - mean_covariance), 1e-6 * mean_variance, 1e-30)
        basis = np.linalg.qr(np.vstack([spread, np.ones(dimension)]).T).Q
        within, ones = spread @ basis, basis.sum(0)
        values, vectors = np.linalg.eigh(within.T @ within + everywhere * np.outer(ones, ones))
        diagonal = (variances + everywhere + floor) / floor
        directions = np.sqrt(diagonal)[:, None] * (basis @ vectors)
        strengths = 1 - floor / (values + floor).clip(min=1e-4 * floor)
        return cls(centre, *(each.astype(np.float32) for each in (diagonal, directions, strengths)))


def squared_distances(ellipsoids: Sequence[Ellipsoid], rows: Floats, origin: Floats) -> Floats:
    """Return the C x N squared Mahalanobis distances between the classes and the rows.

    The squares are multiplied out, so that all classes share a product. That loses precision
    unless `origin` lies among the rows.
    """
    rows, centres = rows - origin, np.array([each.centre for each in ellipsoids]) - origin
    diagonals = np.array([each.diagonal for each in ellipsoids])
    distances: Floats = diagonals @ np.square(rows).T - (2 * diagonals * centres) @ rows.T
    distances += np.vecdot(diagonals * centres, centres)[:, None]
    group_size = max(1, DIRECTIONS_AT_ONCE // max(len(each.strengths) for each in ellipsoids))
    for group in blocks(len(ellipsoids), group_size):
        along = np.vstack([each.directions.T for each in ellipsoids[group]]) @ rows.T
        for place, ellipsoid in enumerate(ellipsoids[group], group.start):
            own, along = np.split(along, [len(ellipsoid.strengths)])
            own -= (centres[place] @ ellipsoid.directions)[:, None]
            distances[place] -= ellipsoid.strengths @ np.square(own, out=own)
    return distances


class FecamLearner(ClassWiseLearner[list[Ellipsoid]]):
    def __init__(self, model: TrainedModel, settings: Fecam) -> None:
        super().__init__()
        self.model, self.settings = model, settings

    @one_thread()  # a thread for each class beats BLAS's own threads
    def learn(self, features: Floats, labels: Ints) -> None:
        super().learn(features, labels)

    def fit_base(self, features: Floats, labels: Ints) -> None:
        counts, dimension = np.bincount(labels), features.shape[1]
        kept_directions = int(np.minimum(counts + 1, dimension).sum())
        scratch_rows = 6 * int(counts.max()) * block_threads()  # in float64, to factorise a class
        require_memory(
            (4 * kept_directions + 8 * scratch_rows) * dimension,
            f"incremental.name={self.settings.name} on {len(labels):,} base images of "
            f"{dimension:,} dimensions",
            "Use incremental.name=class_mean, fewer data.base_images, or fewer dimensions",
        )
        self.choose_precision(features, self.model)
        self.origin = self.embed(sampled_rows(features)).mean(axis=0, keepdims=True)

    def compute_prototypes(self, features: Floats, labels: Ints) -> list[list[Ellipsoid]]:
        def ellipsoids(rows: Ints) -> list[Ellipsoid]:
            parts = self.model.split(self.in_precision(features[rows]))
            return list(map(self._ellipsoid, parts.values()))

        if self.classes:  # on a few shots, threads would cost more than they save
            return list(map(ellipsoids, class_rows(labels)))
        return map_blocks(ellipsoids, class_rows(labels))

    def score_prototypes(self, prototypes: Sequence[list[Ellipsoid]], embedded: Floats) -> Floats:
        scores = np.zeros((len(prototypes), len(embedded)), dtype=np.float32)
        origins = self.model.split(self.origin)
        for index, (part, rows) in enumerate(self.model.split(embedded).items()):
            scores -= squared_distances([each[index] for each in prototypes], rows, origins[part])
        return scores

    def embed(self, features: Floats) -> Floats:
        return l2_normalise_parts(self._to_power(features), self.model)

    def _ellipsoid(self, samples: Floats) -> Ellipsoid:
        centre = l2_normalise(self._to_power(samples.mean(0)))
        return Ellipsoid.around(centre, self._to_power(samples), self.settings.shrinkage)

    def _to_power(self, features: Floats) -> Floats:
        return signed_power(self.in_precision(features), self.settings.power)
