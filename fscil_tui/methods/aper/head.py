import torch
from torch import Tensor, nn

from fscil_tui.methods.aper import Aper
from fscil_tui.methods.head import Head, Outcome, Targets, class_weights, cosines, cross_entropy
from fscil_tui.methods.network import Network
from fscil_tui.methods.settings import Task


class AperHead(Head):
    def __init__(self, settings: Aper, task: Task) -> None:
        super().__init__()
        self.join_untuned = settings.join_untuned
        self.weight = class_weights(task.base_classes, task.feature_width)
        self.scale = nn.Parameter(torch.ones(1))

    def forward(self, features: Tensor, targets: Targets) -> Outcome:
        scores = cosines(features, self.weight)
        return Outcome({"classification": cross_entropy(self.scale * scores, targets)}, scores)

    def encode(self, network: Network, images: Tensor) -> list[Tensor]:
        features = network(images)
        if not self.join_untuned:
            return [features]
        with network.autocast(images):
            untuned = network.vit.untuned(images)
        return [torch.cat([untuned.to(features.dtype), features], dim=1)]
