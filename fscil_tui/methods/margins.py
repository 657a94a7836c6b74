"""The cosine classifier with margins, which several methods share."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from fscil_tui.methods.head import Targets, class_weights, cosines


def relation_margins(weights: Tensor, average: float, upper: float) -> Tensor:
    """Return C x C margins that are linear in the cosines between class weights (CLOM, Eq. 7)."""
    adjacency = cosines(weights, weights)
    off_diagonal = 1 - torch.eye(len(weights), device=weights.device)
    mean = (adjacency * off_diagonal).sum() / off_diagonal.sum()
    return (average + (upper - average) * (adjacency - mean) / (1 - mean)) * off_diagonal


class MarginClassifier(nn.Module):
    """A cosine classifier with a margin for each pair of classes (CLOM, Eq. 6 and 7).

    Classes of average similarity get the margin `average`, and identical ones get `upper`. If the
    two are equal, every margin is the same and Eq. 6 is Eq. 2.
    """

    margins: Tensor

    def __init__(
        self, classes: int, width: int, temperature: float, average: float, upper: float
    ) -> None:
        super().__init__()
        self.temperature, self.average, self.upper = temperature, average, upper
        self.weight = class_weights(classes, width)
        self.register_buffer("margins", torch.empty(classes, classes))
        self.refresh_margins()
        self.add_state(classes)

    def add_state(self, classes: int) -> None:
        """Register the buffers of a subclass that adapts to the batches it sees."""

    def observe(self, scores: Tensor, labels: Tensor) -> None:
        """Update the buffers of `add_state` in place, from a training batch."""

    def logits(self, scores: Tensor, labels: Tensor) -> Tensor:
        return self.temperature * (scores + self.margins[labels])

    @torch.no_grad()
    def refresh_margins(self) -> None:
        self.margins.copy_(relation_margins(self.weight, self.average, self.upper))

    def forward(self, features: Tensor, targets: Targets) -> tuple[Tensor, Tensor]:
        """Return the margin loss (Eq. 6), and the N x C cosines without margins."""
        scores = cosines(features, self.weight)
        if self.training:
            self.observe(scores.detach(), targets.labels)

        def per_sample(labels: Tensor) -> Tensor:
            return functional.cross_entropy(self.logits(scores, labels), labels, reduction="none")

        return targets.mean(per_sample), scores
