"""The adaptive margins from face recognition that CLOM's Table 11 compares with."""

import math

import torch
from torch import Tensor

from fscil_tui.methods.margins import MarginClassifier
from fscil_tui.methods.settings import MarginLoss

ELASTIC_STANDARD_DEVIATION = 0.05
CURRICULUM_RATE = 0.01


def _true_class(scores: Tensor, labels: Tensor) -> tuple[Tensor, Tensor]:
    """Return the true classes' N x 1 cosines and N x C mask."""
    is_true = labels[:, None] == torch.arange(scores.shape[1], device=scores.device)
    return scores.gather(1, labels[:, None]), is_true


class ElasticFace(MarginClassifier):
    """The ElasticFace loss, which draws each sample's margin from a normal distribution."""

    def logits(self, scores: Tensor, labels: Tensor) -> Tensor:
        true, is_true = _true_class(scores, labels)
        margins = self.average + ELASTIC_STANDARD_DEVIATION * torch.randn_like(true)
        return self.temperature * (scores - margins * is_true)


class CurricularFace(MarginClassifier):
    """The CurricularFace loss: an angular margin, and a growing weight on classes that beat it."""

    progress: Tensor

    def add_state(self, classes: int) -> None:
        self.register_buffer("progress", torch.zeros(()))

    def observe(self, scores: Tensor, labels: Tensor) -> None:
        """Update the moving average of the true classes' cosines."""
        self.progress.lerp_(_true_class(scores, labels)[0].mean(), CURRICULUM_RATE)

    def logits(self, scores: Tensor, labels: Tensor) -> Tensor:
        true, is_true = _true_class(scores, labels)
        widened = torch.cos(torch.acos(true.clamp(-1 + 1e-6, 1 - 1e-6)) + self.average)
        others = torch.where(scores > widened, scores * (self.progress + scores), scores)
        return self.temperature * torch.where(is_true, widened, others)


class AdaCos(MarginClassifier):
    """The AdaCos loss, which sets the temperature from each batch's median sample."""

    scale: Tensor

    def add_state(self, classes: int) -> None:
        self.register_buffer("scale", torch.tensor(math.sqrt(2) * math.log(max(classes - 1, 2))))

    def observe(self, scores: Tensor, labels: Tensor) -> None:
        """Adapt the scale to the batch's rival logits and median true-class cosine."""
        true, is_true = _true_class(scores, labels)
        rivals = (torch.exp(self.scale * scores) * ~is_true).sum(dim=1).mean()
        median = true[:, 0].sort().values[len(true) // 2]
        self.scale.copy_(rivals.log() / median.clamp(min=math.cos(math.pi / 4)))

    def logits(self, scores: Tensor, labels: Tensor) -> Tensor:
        return self.scale * (scores + self.margins[labels])


CLASSIFIER_FOR: dict[MarginLoss, type[MarginClassifier]] = {
    "cosine": MarginClassifier,
    "curricularface": CurricularFace,
    "adacos": AdaCos,
    "elasticface": ElasticFace,
}
