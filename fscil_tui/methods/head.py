"""The interface between a method and the training loop."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import NamedTuple

from torch import Tensor, nn
from torch.nn import functional


class Targets(NamedTuple):
    """A batch's labels. Under mixup or CutMix, `share` of each image belongs to `labels`."""

    labels: Tensor
    others: Tensor | None = None
    share: Tensor | None = None

    def mean(self, per_sample: Callable[[Tensor], Tensor]) -> Tensor:
        """Average `per_sample(labels)` over the batch, weighing both labels of a mixed image."""
        if self.others is None or self.share is None:
            return per_sample(self.labels).mean()
        return per_sample(self.others).lerp(per_sample(self.labels), self.share).mean()


class Outcome(NamedTuple):
    losses: dict[str, Tensor]  # already weighted: training minimises their sum
    scores: Tensor  # N x base classes, for the training accuracy


class Published(NamedTuple):
    """A tensor's name in the checkpoints of a method's authors, and how to turn it into ours."""

    name: str
    convert: Callable[[Tensor], Tensor] | None = None


class Head(nn.Module, ABC):
    """Runs in float32, inside a CUDA graph: fixed shapes, and no reading of tensor values."""

    @abstractmethod
    def forward(self, features: Tensor, targets: Targets) -> Outcome: ...

    def start_epoch(self) -> None:
        """Refresh buffers, in place."""

    def parts(self, features: Tensor) -> list[Tensor]:
        """What to cache for each image. Classifiers normalise each part separately."""
        return [features]

    def session_tensors(self) -> dict[str, Tensor]:
        """Weights that the incremental sessions need, kept with the features."""
        return {}

    def undecayed(self) -> list[nn.Parameter]:
        """Parameters that weight decay leaves alone."""
        return []

    def published_tensors(self) -> dict[str, Published]:
        """For `--checkpoint`: where the authors' files keep each of this head's tensors."""
        return {}


def cosines(rows: Tensor, others: Tensor) -> Tensor:
    return functional.normalize(rows, dim=1) @ functional.normalize(others, dim=1).T


def class_weights(classes: int, width: int) -> nn.Parameter:
    return nn.Linear(width, classes, bias=False).weight  # type: ignore[return-value]
