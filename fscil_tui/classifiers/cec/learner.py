import numpy as np
import torch

from fscil_tui.classifiers.adapting.learner import with_trained_weights
from fscil_tui.classifiers.interface import Floats, Learner, TrainedModel, class_means
from fscil_tui.data.protocol import Ints
from fscil_tui.methods.cec.head import PrototypeAttention

VALUES_AT_ONCE = 2**18  # each image has its own copy of the prototypes; these stay in the cache


class CecLearner(Learner):
    def __init__(self, model: TrainedModel) -> None:
        dimension = sum(model.parts.values())
        self.attention = with_trained_weights(PrototypeAttention(dimension), model, "")
        self.prototypes = torch.empty(0, dimension)

    def learn(self, features: Floats, labels: Ints) -> None:
        self.prototypes = torch.cat([self.prototypes, torch.tensor(class_means(features, labels))])

    @torch.no_grad()
    def scores(self, features: Floats) -> Floats:
        blocks = torch.split(torch.tensor(features), 64 + VALUES_AT_ONCE // self.prototypes.numel())
        return np.vstack([self.attention(self.prototypes, block).numpy() for block in blocks])
