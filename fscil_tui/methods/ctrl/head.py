"""CTRL-FSCIL's controller, anchored classifier and disentanglement proxies (Eq. 2 to 6)."""

import torch
from torch import Tensor, nn

from fscil_tui.errors import InputError
from fscil_tui.methods.ctrl import Ctrl
from fscil_tui.methods.head import Head, Outcome, Targets, class_weights, cosines, cross_entropy
from fscil_tui.methods.settings import Task


def make_controller(feature_width: int, hidden_width: int, embedding_width: int) -> nn.Sequential:
    return nn.Sequential(
        nn.Linear(feature_width, hidden_width),
        nn.LayerNorm(hidden_width),
        nn.LeakyReLU(0.1),
        nn.Linear(hidden_width, embedding_width),
    )


def anchoring_loss(weights: Tensor, anchors: Tensor) -> Tensor:
    """Sum the distances to the anchors (Eq. 5), with classifier rows in place of class means."""
    loss: Tensor = torch.linalg.vector_norm(weights - anchors, dim=1).sum()
    return loss


def boosting_losses(anchors: Tensor, proxies: Tensor) -> tuple[Tensor, Tensor]:
    """Return the summed base-novel and novel-novel cosines (Eq. 6)."""
    return cosines(anchors, proxies).sum(), cosines(proxies, proxies).sum() - len(proxies)


class CtrlHead(Head):
    anchors: Tensor

    def __init__(self, settings: Ctrl, task: Task) -> None:
        super().__init__()
        width = settings.embedding_width
        if settings.proxies < task.classes - task.base_classes:
            raise InputError(
                f"method.proxies is {settings.proxies}, but each of the "
                f"{task.classes - task.base_classes} novel classes needs one"
            )
        if width < task.base_classes:
            raise InputError(
                f"method.embedding_width is {width}, but {task.base_classes} base classes need "
                "as many dimensions for their orthogonal anchors"
            )
        self.settings = settings
        self.controller = make_controller(task.feature_width, settings.hidden_width, width)
        self.weight = class_weights(task.base_classes, width)
        self.proxies = nn.Parameter(torch.randn(settings.proxies, width))
        self.register_buffer("anchors", nn.init.orthogonal_(torch.empty(task.base_classes, width)))
        if settings.start_at_anchors:
            self.weight = nn.Parameter(self.anchors.clone())

    def forward(self, features: Tensor, targets: Targets) -> Outcome:
        settings = self.settings
        scores = cosines(self.controller(features), self.weight)
        logits = settings.temperature * scores
        base = self.weight if settings.direct else self.anchors
        base_novel, novel_novel = boosting_losses(base, self.proxies)
        losses = {
            "classification": cross_entropy(logits, targets),
            "anchoring": settings.anchoring_weight * anchoring_loss(self.weight, self.anchors),
            "base-novel": settings.base_novel_weight * base_novel,
            "novel-novel": settings.novel_novel_weight * novel_novel,
        }
        return Outcome(losses, scores)

    def session_tensors(self) -> dict[str, Tensor]:
        return self.state_dict()

    def undecayed(self) -> list[nn.Parameter]:
        # Eq. 6 ignores the proxies' lengths, so decay would only raise their learning rate.
        return [] if self.settings.decay_proxies else [self.proxies]
