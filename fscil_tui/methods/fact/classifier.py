from typing import ClassVar

import numpy as np
from pydantic import Field, PositiveFloat, PositiveInt

from fscil_tui.classifiers.interface import (
    Classifier,
    Floats,
    Learner,
    TrainedModel,
    class_means,
    l2_normalise,
)
from fscil_tui.data.protocol import Ints


class Fact(Classifier):
    """FACT (Zhou et al., CVPR 2022), as in its code: class means, and virtual prototypes' votes.

    With image x, prototypes W: C x D, and virtual ones V, a row for each novel class, it scores

        (1 - eta) softmax(temperature cos(x, W)) + eta softmax(top(cos(x, V)) V W')

    where W' has each channel L2-normalised over the classes. Session 0 is plain NCM.

    Paper: https://arxiv.org/abs/2203.06953
    """

    uses_seed = False

    needs_method: ClassVar[str | None] = "fact"

    eta: float = Field(default=0.1, ge=0, le=1, description="The virtual prototypes' share.")
    top: PositiveInt = Field(default=40, description="How many of them vote, the nearest first.")
    temperature: PositiveFloat = Field(
        default=16.0, description="Multiplies the cosines to the class means."
    )

    def build(self, model: TrainedModel) -> Learner:
        return FactLearner(self, model)


class FactLearner(Learner):
    def __init__(self, settings: Fact, model: TrainedModel) -> None:
        self.settings, self.virtual = settings, l2_normalise(model.head["virtual"])
        if self.virtual.shape[1] != sum(model.parts.values()):
            raise ValueError("the virtual prototypes have another dimension than the features")
        self.model = model
        self.sessions: list[Floats] = []

    def learn(self, features: Floats, labels: Ints) -> None:
        if not self.sessions:
            self.choose_precision(features, self.model)
        self.sessions.append(class_means(self.in_precision(features), labels))

    def scores(self, features: Floats) -> Floats:
        settings, prototypes = self.settings, np.vstack(self.sessions)
        images = l2_normalise(self.in_precision(features))
        direct = _softmax(settings.temperature * images @ l2_normalise(prototypes).T)
        if len(self.sessions) == 1:
            return direct
        votes = images @ self.virtual.T
        np.put_along_axis(votes, votes.argsort(axis=1)[:, : -settings.top], 0, axis=1)
        by_virtual = _softmax(votes @ (self.virtual @ l2_normalise(prototypes.T)))
        return (1 - settings.eta) * direct + settings.eta * by_virtual


def _softmax(logits: Floats) -> Floats:
    weights: Floats = np.exp(logits - logits.max(axis=1, keepdims=True))
    weights /= weights.sum(axis=1, keepdims=True)
    return weights
