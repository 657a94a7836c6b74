"""Class means of evened-out features, with a bonus for the classes known from a few shots.

A mean of five images lies further from its class's other images than a mean of hundreds does, and
the backbone draws the base classes tight. Without the bonus, most novel images go to a base class.
"""

from collections.abc import Sequence

import numpy as np
from pydantic import Field, NonNegativeFloat, PositiveFloat

from fscil_tui.classifiers.interface import (
    Classifier,
    ClassWiseLearner,
    Floats,
    Learner,
    TrainedModel,
    class_means,
    l2_normalise,
)
from fscil_tui.classifiers.whitened import whitening
from fscil_tui.data.protocol import Ints

Prototype = tuple[Floats, float]  # and its bonus


class Calibrated(Classifier):
    power: float = Field(default=0.5, gt=0, le=1)
    shrinkage: PositiveFloat | None = 1.0
    inner_weight: NonNegativeFloat = 1.0
    novel_bonus: float = 0.0

    def build(self, model: TrainedModel) -> Learner:
        return CalibratedLearner(model, self)


class CalibratedLearner(ClassWiseLearner[Prototype]):
    def __init__(self, model: TrainedModel, settings: Calibrated) -> None:
        super().__init__()
        self.model, self.settings = model, settings
        weights = np.array([1, *[settings.inner_weight] * (len(model.parts) - 1)], dtype=np.float32)
        self.scales = np.sqrt(weights / weights.sum())  # a dot product is then a mean of cosines
        self.centres: list[Floats] = []
        self.matrices: list[Floats] = []

    def fit_base(self, features: Floats, labels: Ints) -> None:
        for part in self._evened(features):
            self.centres.append(part.mean(axis=0, dtype=np.float64).astype(np.float32))
            if self.settings.shrinkage is not None:
                self.matrices.append(whitening(part, labels, self.settings.shrinkage))

    def describe(self, features: Floats, labels: Ints) -> list[Prototype]:
        bonus = self.settings.novel_bonus if self.classes else 0.0
        means = self._joined([class_means(part, labels) for part in self._evened(features)])
        return [(mean, bonus) for mean in means]

    def match(self, classes: Sequence[Prototype], embedded: Floats) -> Floats:
        means, bonuses = (np.array(each, dtype=np.float32) for each in zip(*classes, strict=True))
        scores: Floats = means @ embedded.T + bonuses[:, None]
        return scores

    def embed(self, features: Floats) -> Floats:
        return self._joined(self._evened(features))

    def _evened(self, features: Floats) -> list[Floats]:
        """A power below 1 tames the few channels that the base classes have made loud."""
        parts = self.model.split(features).values()
        return [
            l2_normalise(np.copysign(np.abs(part) ** self.settings.power, part)) for part in parts
        ]

    def _joined(self, parts: list[Floats]) -> Floats:
        parts = [part - centre for part, centre in zip(parts, self.centres, strict=True)]
        if self.matrices:
            parts = [part @ matrix for part, matrix in zip(parts, self.matrices, strict=True)]
        return np.hstack(
            [scale * l2_normalise(p) for scale, p in zip(self.scales, parts, strict=True)]
        )
