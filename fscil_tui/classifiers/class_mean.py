"""Cosine to the mean of each class's raw features."""

import numpy as np

from fscil_tui.classifiers.interface import (
    Classifier,
    Floats,
    Learner,
    TrainedModel,
    class_means,
    unit_parts,
)
from fscil_tui.data.protocol import Ints


class ClassMean(Classifier):
    def build(self, model: TrainedModel) -> Learner:
        return ClassMeanLearner(model)


class ClassMeanLearner(Learner):
    def __init__(self, model: TrainedModel) -> None:
        self.model = model
        self.prototypes: list[Floats] = []

    def learn(self, features: Floats, labels: Ints) -> None:
        self.prototypes.append(self.embed(class_means(features, labels)))

    def scores(self, features: Floats) -> Floats:
        return self.embed(features) @ np.vstack(self.prototypes).T

    def embed(self, features: Floats) -> Floats:
        return unit_parts(features, self.model)
