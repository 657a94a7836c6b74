"""TEEN: move each new prototype towards the base prototypes that resemble it."""

from typing import Annotated

import numpy as np
from pydantic import Field, PositiveFloat

from fscil_tui.classifiers.class_mean import ClassMeanLearner
from fscil_tui.classifiers.interface import Classifier, Floats, Learner, TrainedModel, l2_normalise
from fscil_tui.components import When
from fscil_tui.data.protocol import Ints


class Teen(Classifier):
    """TEEN, Training-Free Prototype Calibration (Wang et al., NeurIPS 2023).

    With L2-normalised class means p: C x D, in each part, a novel class n scores by the cosine to

        (1 - shift) p_n + shift normalise(sum_b w_b p_b),   w = softmax_b(temperature p_n . p_b)

    where b runs over the base classes, whose own prototypes stay as they are.

    Paper and code: https://github.com/wangkiw/TEEN
    """

    uses_seed = False

    shift: float = Field(
        default=0.1,
        ge=0,
        le=1,
        description="How far a novel prototype moves towards the base prototypes, from 0 to 1. "
        "On CUB-200 and miniImageNet, the default is its authors' 0.5.",
    )
    temperature: Annotated[PositiveFloat, When.set("shift")] = Field(
        default=16.0, description="Multiplies the cosines in the softmax over the base classes."
    )

    @classmethod
    def defaults_on(cls, dataset: str) -> dict[str, float]:
        # A plug-in's subclass keeps the default that it declares or inherits.
        return {"shift": 0.5} if cls is Teen and dataset in ("cub200", "mini_imagenet") else {}

    def build(self, model: TrainedModel) -> Learner:
        return TeenLearner(model, self)


class TeenLearner(ClassMeanLearner):
    def __init__(self, model: TrainedModel, settings: Teen) -> None:
        super().__init__(model)
        self.settings = settings

    def fit_base(self, features: Floats, labels: Ints) -> None:
        self.base = self.model.split(np.array(super().compute_prototypes(features, labels)))

    def compute_prototypes(self, features: Floats, labels: Ints) -> list[Floats]:
        prototypes = super().compute_prototypes(features, labels)
        if not self.classes:
            return prototypes
        new = self.model.split(np.array(prototypes))
        return list(np.hstack([self._calibrated(new[part], self.base[part]) for part in new]))

    def _calibrated(self, new: Floats, base: Floats) -> Floats:
        shift = self.settings.shift
        logits = self.settings.temperature * new @ base.T
        # The softmax needs no denominator, as the weighted sum is normalised.
        weights = np.exp(logits - logits.max(axis=1, keepdims=True))
        return l2_normalise((1 - shift) * new + shift * l2_normalise(weights @ base))
