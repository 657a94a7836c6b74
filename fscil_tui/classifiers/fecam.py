"""FeCAM (NeurIPS 2023): Mahalanobis distance under each class's own shrunk correlation matrix."""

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
)
from fscil_tui.data.protocol import Ints, class_rows


class Fecam(Classifier):
    shrinkage: float = Field(default=100.0, ge=0.01, le=1e6)
    power: PositiveFloat = Field(default=0.5, le=2)

    def build(self, model: TrainedModel) -> Learner:
        return FecamLearner(model, self)


@dataclass(frozen=True)
class Ellipsoid:
    """One class in one part. Its inverse correlation matrix is a diagonal one less a few
    directions, at most one for each sample, which spares five shots a full-width product."""

    centre: Floats
    diagonal: Floats
    directions: Floats
    strengths: Floats

    @classmethod
    def around(cls, centre: Floats, samples: Floats, shrinkage: float) -> "Ellipsoid":
        count, width = samples.shape
        spread = (samples - samples.mean(0, dtype=np.float64)) / np.sqrt(max(count - 1, 1))
        variances = np.square(spread).sum(0)
        between = (np.square(spread.sum(1)).sum() - variances.sum()) / max(width * (width - 1), 1)
        # The shrunk covariance is spread' spread + everywhere * ones + floor * identity.
        everywhere = shrinkage * between
        floor = max(shrinkage * (variances.mean() - between), 1e-6 * variances.mean(), 1e-30)
        basis = np.linalg.qr(np.vstack([spread, np.ones(width)]).T).Q
        within, ones = spread @ basis, basis.sum(0)
        values, vectors = np.linalg.eigh(within.T @ within + everywhere * np.outer(ones, ones))
        diagonal = (variances + everywhere + floor) / floor
        directions = np.sqrt(diagonal)[:, None] * (basis @ vectors)
        strengths = 1 - floor / (values + floor).clip(min=1e-4 * floor)
        return cls(centre, *(each.astype(np.float32) for each in (diagonal, directions, strengths)))

    def squared_distances(self, rows: Floats) -> Floats:
        offsets = rows - self.centre
        along = offsets @ self.directions
        offsets *= offsets
        distances: Floats = offsets @ self.diagonal - np.square(along) @ self.strengths
        return distances


class FecamLearner(ClassWiseLearner[list[Ellipsoid]]):
    def __init__(self, model: TrainedModel, settings: Fecam) -> None:
        super().__init__()
        self.model, self.settings = model, settings

    def describe(self, features: Floats, labels: Ints) -> list[list[Ellipsoid]]:
        return [
            [self._ellipsoid(part) for part in self.model.split(features[rows]).values()]
            for rows in class_rows(labels)
        ]

    def match(self, classes: Sequence[list[Ellipsoid]], embedded: Floats) -> Floats:
        scores = np.zeros((len(classes), len(embedded)), dtype=np.float32)
        for rows in blocks(len(embedded)):
            for index, part in enumerate(self.model.split(embedded[rows]).values()):
                for label, ellipsoids in enumerate(classes):
                    scores[label, rows] -= ellipsoids[index].squared_distances(part)
        return scores

    def embed(self, features: Floats) -> Floats:
        return l2_normalise_parts(self._powered(features), self.model)

    def _ellipsoid(self, samples: Floats) -> Ellipsoid:
        centre = l2_normalise(self._powered(samples.mean(0)))
        return Ellipsoid.around(centre, self._powered(samples), self.settings.shrinkage)

    def _powered(self, features: Floats) -> Floats:
        """Tukey's transform. Keeping the sign extends it to features that can be negative."""
        return np.copysign(np.abs(features) ** self.settings.power, features)
