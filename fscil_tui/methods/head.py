"""The interface between a method and the training loop."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple, Protocol

from torch import Tensor, nn
from torch.nn import functional

from fscil_tui.methods.network import Network


class Targets(NamedTuple):
    """The N labels of a batch, counted from 0.

    Under mixup or CutMix, `share` of each image belongs to `labels`, and the rest to `others`.
    """

    labels: Tensor
    others: Tensor | None = None
    share: Tensor | None = None

    def mean(self, per_sample: Callable[[Tensor], Tensor]) -> Tensor:
        """Average `per_sample(labels)` over the batch, weighting both labels of a mixed image."""
        if self.others is None or self.share is None:
            return per_sample(self.labels).mean()
        return per_sample(self.others).lerp(per_sample(self.labels), self.share).mean()


class Batch(NamedTuple):
    """The input of a training step, with all tensors on the run's device."""

    views: list[Tensor]  # N x 3 x size x size, normalised; one for each of `training_views`
    targets: Targets
    draws: Tensor  # N x K, from `Method.draw_for_batch`
    epoch: Tensor  # a scalar, from 0 in each stage; a Python number would freeze in a graph
    stage: int  # 0 for the recipe's `train`, then one for each of `further_stages`


class Outcome(NamedTuple):
    """The losses and the scores that a training step returns."""

    losses: dict[str, Tensor]  # scalars, already weighted: training minimises their sum
    scores: Tensor  # M x base classes, for the accuracy on the batch's first M images


class TrainingImages(Protocol):
    """The N images that a stage may see, under the test transform and on the run's device."""

    labels: Tensor

    def batches(self, rows: Sequence[int] | None = None) -> Iterator[Tensor]:
        """Yield the images at `rows` in batches, or all of them in the order of `labels`."""


class Published(NamedTuple):
    """A tensor's name in the checkpoints of a method's authors, and its conversion to ours."""

    name: str
    convert: Callable[[Tensor], Tensor] | None = None


class Head(nn.Module):
    """A method's layers and loss. Write `forward`, or `training_step` if features are not enough.

    Both run in float32, on a GPU inside a CUDA graph, as do `after_backward` and `after_step`. So
    shapes must be fixed, no tensor's value may be read, and state must live in buffers that change
    in place. Parameters and buffers are checkpointed; nothing else survives a resume.
    """

    def forward(self, features: Tensor, targets: Targets) -> Outcome:
        """Return the losses and scores for the N x D features of a batch's first view."""
        raise NotImplementedError(f"{type(self).__name__} needs forward or training_step")

    def training_step(self, network: Network, batch: Batch) -> Outcome:
        """Run the backbone on a batch, and return the losses and scores."""
        outcome: Outcome = self(network(batch.views[0]), batch.targets)
        return outcome

    def after_backward(self) -> None:
        """Update state such as a queue after each micro-batch's backward, without gradients."""

    def after_step(self, network: Network) -> None:
        """Update state such as a momentum encoder after the optimiser's step, without gradients."""

    def start_epoch(self) -> None:
        """Refresh buffers in place at the start of an epoch, outside the CUDA graph."""

    def before_epoch(self, network: Network, images: TrainingImages) -> None:
        """Refresh buffers from the stage's images, in evaluation mode and without gradients."""

    def after_training(self, network: Network, images: TrainingImages) -> None:
        """Refresh buffers as `before_epoch` does, between a stage's end and its last checkpoint."""

    def meet_network(self, network: Network) -> None:
        """Inspect the network once before any training, or keep a `network.frozen_copy()`."""

    def encode(self, network: Network, images: Tensor) -> list[Tensor]:
        """Return the features to cache for N test-transformed images, as parts of N rows each."""
        return self.parts(network(images))

    def parts(self, features: Tensor) -> list[Tensor]:
        """Map N x D backbone features to the parts to cache. Classifiers normalise each alone."""
        return [features]

    def session_tensors(self) -> dict[str, Tensor]:
        """Return tensors to store with the features, for a classifier's `TrainedModel.head`."""
        return {}

    def undecayed(self) -> list[nn.Parameter]:
        """Return the parameters that are exempt from weight decay."""
        return []

    def published_tensors(self) -> dict[str, Published]:
        """Map this head's tensor names to those in the authors' files, for `--checkpoint`."""
        return {}


def cosines(rows: Tensor, others: Tensor) -> Tensor:
    """Return the N x M cosine similarities between N x D `rows` and M x D `others`."""
    return functional.normalize(rows, dim=1) @ functional.normalize(others, dim=1).T


def cross_entropy(logits: Tensor, targets: Targets) -> Tensor:
    """Return the mean cross-entropy of a batch, which may be under mixup or CutMix."""
    return targets.mean(lambda labels: functional.cross_entropy(logits, labels, reduction="none"))


def class_weights(classes: int, width: int) -> nn.Parameter:
    """Return a `classes` x `width` classifier weight, initialised as in nn.Linear."""
    return nn.Linear(width, classes, bias=False).weight  # type: ignore[return-value]
