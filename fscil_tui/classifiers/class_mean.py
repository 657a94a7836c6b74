"""Cosine to the mean of each class's raw features."""

from collections.abc import Sequence

import numpy as np

from fscil_tui.classifiers.interface import (
    Classifier,
    ClassWiseLearner,
    Floats,
    Learner,
    TrainedModel,
    class_means,
    l2_normalise_parts,
)
from fscil_tui.data.protocol import Ints


class ClassMean(Classifier):
    def build(self, model: TrainedModel) -> Learner:
        return ClassMeanLearner(model)


class ClassMeanLearner(ClassWiseLearner[Floats]):
    def __init__(self, model: TrainedModel) -> None:
        super().__init__()
        self.model = model

    def describe(self, features: Floats, labels: Ints) -> list[Floats]:
        return list(self.embed(class_means(features, labels)))

    def match(self, classes: Sequence[Floats], embedded: Floats) -> Floats:
        return np.array(classes) @ embedded.T

    def embed(self, features: Floats) -> Floats:
        return l2_normalise_parts(features, self.model)
