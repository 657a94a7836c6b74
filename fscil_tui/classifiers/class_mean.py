"""The nearest class mean (NCM) classifier."""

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
    """Nearest class mean (NCM) by cosine, as CLOM (NeurIPS 2022) classifies after base training.

    The prototype p_c is the mean of class c's raw features, for base classes too. With several
    parts, the score is the sum of theirs:

        score_c(x) = cos(x, p_c)
    """

    uses_seed = False

    def build(self, model: TrainedModel) -> Learner:
        return ClassMeanLearner(model)


class ClassMeanLearner(ClassWiseLearner[Floats]):
    def __init__(self, model: TrainedModel) -> None:
        super().__init__()
        self.model = model

    def learn(self, features: Floats, labels: Ints) -> None:
        if not self.classes:
            self.choose_precision(features, self.model)
        super().learn(self.in_precision(features), labels)

    def compute_prototypes(self, features: Floats, labels: Ints) -> list[Floats]:
        return list(self.embed(class_means(self.in_precision(features), labels)))

    def score_prototypes(self, prototypes: Sequence[Floats], embedded: Floats) -> Floats:
        return np.array(prototypes) @ embedded.T

    def embed(self, features: Floats) -> Floats:
        return l2_normalise_parts(self.in_precision(features), self.model)
