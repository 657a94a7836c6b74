"""The interface between a method and the training loop."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple, Protocol

from torch import Tensor, nn
from torch.nn import functional

from fscil_tui.methods.network import Network


class Targets(NamedTuple):
    """A batch's N labels, from 0 up.

    Under mixup or CutMix, `share` of each image belongs to `labels`, and the rest to `others`.
    """

    labels: Tensor
    others: Tensor | None = None
    share: Tensor | None = None

    def mean(self, per_sample: Callable[[Tensor], Tensor]) -> Tensor:
        """Average `per_sample(labels)` over the batch, weighing both labels of a mixed image."""
        if self.others is None or self.share is None:
            return per_sample(self.labels).mean()
        return per_sample(self.others).lerp(per_sample(self.labels), self.share).mean()


class Batch(NamedTuple):
    """What a training step is given. All of its tensors are on the run's device."""

    views: list[Tensor]  # N x 3 x size x size, normalised; one for each of `training_views`
    targets: Targets
    draws: Tensor  # N x K, from `Method.draw_for_batch`
    epoch: Tensor  # a scalar, from 0 in each stage; a Python number would freeze in a graph
    stage: int  # 0 for the recipe's `train`, then one for each of `further_stages`


class Outcome(NamedTuple):
    """What a training step gives back."""

    losses: dict[str, Tensor]  # scalars, already weighted: training minimises their sum
    scores: Tensor  # M x base classes, for the accuracy on the batch's first M images


class TrainingImages(Protocol):
    """The N images that a stage may see, under the test transform and on the run's device."""

    labels: Tensor

    def batches(self, rows: Sequence[int] | None = None) -> Iterator[Tensor]:
        """All of them in the order of `labels`, or these rows of them, some at a time."""


class Published(NamedTuple):
    """A tensor's name in the checkpoints of a method's authors, and how to turn it into ours."""

    name: str
    convert: Callable[[Tensor], Tensor] | None = None


class Head(nn.Module):
    """A method's layers and loss. Write `forward`, or `training_step` if features are not enough.

    Those two, `after_backward` and `after_step` run in float32, on a GPU inside a CUDA graph. So
    shapes must be fixed, no tensor's value may be read, and state must live in buffers that change
    in place. Parameters and buffers are checkpointed; nothing else survives a resume.
    """

    def forward(self, features: Tensor, targets: Targets) -> Outcome:
        """The losses of the N x D features of a batch's first view."""
        raise NotImplementedError(f"{type(self).__name__} needs forward or training_step")

    def training_step(self, network: Network, batch: Batch) -> Outcome:
        """The losses of a batch, for a method that calls the backbone itself."""
        outcome: Outcome = self(network(batch.views[0]), batch.targets)
        return outcome

    def after_backward(self) -> None:
        """Update a queue, after each micro-batch's backward pass and without gradients."""

    def after_step(self, network: Network) -> None:
        """Update a momentum encoder, after the optimiser and without gradients."""

    def start_epoch(self) -> None:
        """Refresh buffers, in place. This runs outside the graph."""

    def before_epoch(self, network: Network, images: TrainingImages) -> None:
        """Refresh buffers from the stage's images, in evaluation mode and without gradients."""

    def after_training(self, network: Network, images: TrainingImages) -> None:
        """The same after a stage's last step, and before its last checkpoint."""

    def meet_network(self, network: Network) -> None:
        """Called once, before any training: the place to keep a `network.frozen_copy()`."""

    def encode(self, network: Network, images: Tensor) -> list[Tensor]:
        """What to cache of N images under the test transform, as N x any dimension each."""
        return self.parts(network(images))

    def parts(self, features: Tensor) -> list[Tensor]:
        """The same from their N x D features. Classifiers L2-normalise each part alone."""
        return [features]

    def session_tensors(self) -> dict[str, Tensor]:
        """Tensors to keep with the features. A classifier gets them as `TrainedModel.head`."""
        return {}

    def undecayed(self) -> list[nn.Parameter]:
        """Parameters that weight decay leaves alone."""
        return []

    def published_tensors(self) -> dict[str, Published]:
        """For `--checkpoint`: where the authors' files keep each of this head's tensors."""
        return {}


def cosines(rows: Tensor, others: Tensor) -> Tensor:
    """N x M, from N x D and M x D."""
    return functional.normalize(rows, dim=1) @ functional.normalize(others, dim=1).T


def cross_entropy(logits: Tensor, targets: Targets) -> Tensor:
    """The mean over a batch, whose images may be mixed."""
    return targets.mean(lambda labels: functional.cross_entropy(logits, labels, reduction="none"))


def class_weights(classes: int, width: int) -> nn.Parameter:
    """A row for each class, initialised as nn.Linear does."""
    return nn.Linear(width, classes, bias=False).weight  # type: ignore[return-value]
