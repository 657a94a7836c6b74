"""The nearest class mean (NCM) on evened-out features, with a bonus for the few-shot classes.

A mean of five images lies further from its class's other images than a mean of hundreds does, and
the backbone draws the base classes tight. Without the bonus, most novel images go to a base class.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated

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
    signed_power,
)
from fscil_tui.classifiers.whitened import check_dimension, whiten, whitening
from fscil_tui.components import When
from fscil_tui.data.protocol import Ints

Prototype = tuple[Floats, float]  # the embedded class mean, and its bonus
_SEVERAL_PARTS = When(
    "to features of several parts", lambda own, recipe: len(own.parts or recipe.part_names()) > 1
)


class Calibrated(Classifier):
    """Our own classifier, which our own recipes use.

    In each part k, with e(x) = normalise(sign(x) |x|^power), the base session's mean m and
    whitening W of e (as in `whitened`), and the mean p_c of e over class c:

        score_c(x) = sum_k a_k cos(W (e(x) - m), W (p_c - m)) + (novel_bonus if c is novel)

    The weights a are 1 for the first part and `inner_weight` for the others, scaled to sum to 1.
    With `join_parts`, the parts sqrt(a_k) e(x) are set side by side first, and count as one.
    """

    uses_seed = False

    power: float = Field(
        default=0.5, gt=0, le=1, description="Each value's magnitude is raised to it; 1 is off."
    )
    shrinkage: PositiveFloat | None = Field(
        default=1.0,
        description="So many times the covariance's mean eigenvalue is added to each eigenvalue; "
        "null centres without whitening.",
    )
    inner_weight: Annotated[NonNegativeFloat, _SEVERAL_PARTS] = Field(
        default=1.0, description="The weight of each later part of the features against the first."
    )
    join_parts: Annotated[bool, _SEVERAL_PARTS] = Field(
        default=False, description="Whiten the parts together, which removes what they share."
    )
    novel_bonus: float = Field(default=0.0, description="Added to the score of every novel class.")

    def build(self, model: TrainedModel) -> Learner:
        if self.shrinkage is not None:
            joined = replace(model, parts={"joined": sum(model.parts.values())})
            check_dimension(joined if self.join_parts else model, self.name)
        return CalibratedLearner(model, self)


class CalibratedLearner(ClassWiseLearner[Prototype]):
    def __init__(self, model: TrainedModel, settings: Calibrated) -> None:
        super().__init__()
        self.model, self.settings = model, settings
        weights = np.full(len(model.parts), settings.inner_weight, dtype=np.float32)
        weights[0] = 1
        self.scales = np.sqrt(weights / weights.sum())  # a dot product is then a mean of cosines
        self.centres: list[Floats] = []
        self.matrices: list[Floats] = []

    def fit_base(self, features: Floats, labels: Ints) -> None:
        self.choose_precision(features, self.model)
        for part in self._powered(features):
            self.centres.append(self.in_precision(part.mean(axis=0, dtype=np.float64)))
            if self.settings.shrinkage is not None:
                self.matrices.append(whitening(part, labels, self.settings.shrinkage))

    def compute_prototypes(self, features: Floats, labels: Ints) -> list[Prototype]:
        bonus = self.settings.novel_bonus if self.classes else 0.0
        means = self._whitened([class_means(part, labels) for part in self._powered(features)])
        return [(mean, bonus) for mean in means]

    def score_prototypes(self, prototypes: Sequence[Prototype], embedded: Floats) -> Floats:
        means = np.array([mean for mean, _ in prototypes])
        bonuses = np.array([bonus for _, bonus in prototypes], dtype=means.dtype)
        scores: Floats = means @ embedded.T + bonuses[:, None]
        return scores

    def embed(self, features: Floats) -> Floats:
        """Map the features to the powered, whitened space in which classes are compared."""
        return self._whitened(self._powered(features))

    def _powered(self, features: Floats) -> list[Floats]:
        """Raise each part to `power` and L2-normalise it, which tames the few loud channels."""
        parts = self.model.split(self.in_precision(features)).values()
        powered = [l2_normalise(signed_power(part, self.settings.power)) for part in parts]
        return [self._side_by_side(powered)] if self.settings.join_parts else powered

    def _side_by_side(self, parts: list[Floats]) -> Floats:
        return np.hstack([scale * part for scale, part in zip(self.scales, parts, strict=True)])

    def _whitened(self, parts: list[Floats]) -> Floats:
        parts = [part - centre for part, centre in zip(parts, self.centres, strict=True)]
        if self.matrices:
            parts = [whiten(*pair) for pair in zip(parts, self.matrices, strict=True)]
        parts = list(map(l2_normalise, parts))
        return parts[0] if self.settings.join_parts else self._side_by_side(parts)
