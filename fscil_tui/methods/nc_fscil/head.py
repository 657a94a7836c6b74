import math

import torch
from torch import Tensor, nn

from fscil_tui.errors import InputError
from fscil_tui.methods.head import Head, Outcome, Targets, cosines
from fscil_tui.methods.settings import Task

LOSS_WEIGHT = 5.0


class Neck(nn.Module):
    """NC-FSCIL's projection: a three-layer MLP with a linear skip connection."""

    def __init__(self, feature_width: int, embedding_width: int) -> None:
        super().__init__()
        hidden = 2 * feature_width
        self.body = nn.Sequential(
            *(nn.Linear(feature_width, hidden), nn.LayerNorm(hidden), nn.LeakyReLU(0.1)),
            *(nn.Linear(hidden, hidden), nn.LayerNorm(hidden), nn.LeakyReLU(0.1)),
            nn.Linear(hidden, embedding_width, bias=False),
        )
        self.skip = nn.Linear(feature_width, embedding_width, bias=False)

    def forward(self, features: Tensor) -> Tensor:
        embeddings: Tensor = self.body(features) + self.skip(features)
        return embeddings


def simplex_etf(classes: int, width: int) -> Tensor:
    """Return a simplex ETF: unit rows, every two of which have the cosine -1 / (classes - 1)."""
    basis = nn.init.orthogonal_(torch.empty(classes, width))
    return math.sqrt(classes / (classes - 1)) * (basis - basis.mean(dim=0))


def dot_regression(scores: Tensor, labels: Tensor) -> Tensor:
    """Return each sample's dot-regression loss, from its cosines to the ETF."""
    return LOSS_WEIGHT * (scores.gather(1, labels[:, None])[:, 0] - 1).square()


class NcFscilHead(Head):
    frame: Tensor

    def __init__(self, task: Task, width: int) -> None:
        super().__init__()
        if width < task.classes:
            raise InputError(
                f"method.embedding_width is {width}, but a simplex ETF for {task.classes} classes "
                "needs as many dimensions"
            )
        self.base_classes = task.base_classes
        self.neck = Neck(task.feature_width, width)
        self.register_buffer("frame", simplex_etf(task.classes, width))

    def forward(self, features: Tensor, targets: Targets) -> Outcome:
        scores = cosines(self.neck(features), self.frame[: self.base_classes])
        loss = targets.mean(lambda labels: dot_regression(scores, labels))
        if targets.share is not None:
            # On a mixed batch, the authors' code adds the whole loss of the image's own label.
            loss = loss + (dot_regression(scores, targets.labels) * (targets.share < 1)).mean()
        return Outcome({"dot regression": loss}, scores)

    def session_tensors(self) -> dict[str, Tensor]:
        return self.state_dict()
