"""NC-FSCIL's training of the neck in each session, with mixup between the neck's outputs."""

import torch
from torch import Tensor

from fscil_tui.classifiers.adapting.learner import (
    AdaptingLearner,
    balance_weights,
    with_trained_weights,
)
from fscil_tui.classifiers.interface import TrainedModel
from fscil_tui.methods.head import cosines
from fscil_tui.methods.nc_fscil.classifier import NcFscil
from fscil_tui.methods.nc_fscil.head import Neck, dot_regression


class NcFscilLearner(AdaptingLearner):
    def __init__(self, settings: NcFscil, model: TrainedModel) -> None:
        embedding_dimension, dimension = model.head["neck.skip.weight"].shape
        neck = with_trained_weights(Neck(dimension, embedding_dimension), model, "neck.")
        frame = torch.tensor(model.head["frame"])
        super().__init__(settings, neck, ["body.0", "skip"], frame, model.seed)
        self.settings = settings

    def loss(self, embeddings: Tensor, labels: Tensor) -> Tensor:
        settings, share = self.settings, 1.0
        if self.random.random() < settings.mixup_probability:
            alpha = settings.mixup_alpha
            share = 0.5 if alpha is None else float(self.random.beta(alpha, alpha))
        # The batch is in random order, so each sample's neighbour is a random partner.
        scores = cosines(embeddings.roll(1, dims=0).lerp(embeddings, share), self.targets)
        own, partners = (
            (balance_weights(each, settings.balance) * dot_regression(scores, each)).sum()
            for each in (labels, labels.roll(1))
        )
        return partners.lerp(own, share)
