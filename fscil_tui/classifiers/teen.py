"""TEEN (NeurIPS 2023): move each new prototype towards the base prototypes that resemble it."""

import numpy as np
from pydantic import Field, PositiveFloat

from fscil_tui.classifiers.class_mean import ClassMeanLearner
from fscil_tui.classifiers.interface import Classifier, Floats, Learner, TrainedModel, l2_normalise
from fscil_tui.data.protocol import Ints


class Teen(Classifier):
    shift: float = Field(default=0.1, ge=0, le=1)
    temperature: PositiveFloat = 16.0

    def build(self, model: TrainedModel) -> Learner:
        return TeenLearner(model, self)


class TeenLearner(ClassMeanLearner):
    def __init__(self, model: TrainedModel, settings: Teen) -> None:
        super().__init__(model)
        self.settings = settings

    def fit_base(self, features: Floats, labels: Ints) -> None:
        self.base = self.model.split(np.array(super().describe(features, labels)))

    def describe(self, features: Floats, labels: Ints) -> list[Floats]:
        prototypes = super().describe(features, labels)
        if not self.classes:
            return prototypes
        new = self.model.split(np.array(prototypes))
        return list(np.hstack([self._moved(new[part], self.base[part]) for part in new]))

    def _moved(self, new: Floats, base: Floats) -> Floats:
        logits = self.settings.temperature * new @ base.T
        weights = np.exp(
            logits - logits.max(axis=1, keepdims=True)
        )  # `l2_normalise` makes it a softmax
        return l2_normalise(
            (1 - self.settings.shift) * new + self.settings.shift * l2_normalise(weights @ base)
        )
