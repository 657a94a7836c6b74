"""A cosine classifier that trains with the backbone, and what iCaRL and joint training add."""

from typing import Self

import torch
from torch import Tensor, nn
from torch.nn import functional

from fscil_tui.classifiers.on_images.head import SessionHead
from fscil_tui.methods.head import Batch, Outcome, Targets, cosines, cross_entropy
from fscil_tui.methods.network import Network
from fscil_tui.methods.settings import Task


class FinetuneHead(SessionHead):
    def __init__(self, task: Task, temperature: float) -> None:
        super().__init__()
        self.temperature = temperature
        self.weight = nn.Parameter(torch.zeros(task.classes, task.feature_width))

    def begin_session(self, network: Network, features: Tensor, labels: Tensor) -> None:
        """Start the new classes' weights at their normalised mean features."""
        means = self.new_means(features, labels)
        self.weight[self.old_classes : self.classes] = functional.normalize(means)

    def forward(self, features: Tensor, targets: Targets) -> Outcome:
        scores = cosines(features, self.weight[: self.classes])
        loss = cross_entropy(self.temperature * scores, targets)
        return Outcome({"classification": loss}, scores)

    def scores(self, features: Tensor) -> Tensor:
        return cosines(features, self.weight[: self.classes])


class NearestMeanHead(FinetuneHead):
    """A head that scores by each class's mean L2-normalised feature over the session's images."""

    means: Tensor

    def __init__(self, task: Task, temperature: float) -> None:
        super().__init__(task, temperature)
        self.register_buffer("means", torch.zeros(task.classes, task.feature_width))

    def end_session(self, features: Tensor, labels: Tensor) -> None:
        normalised = functional.normalize(features)
        for label in range(self.classes):
            self.means[label] = normalised[labels == label].mean(dim=0)

    def scores(self, features: Tensor) -> Tensor:
        return cosines(features, self.means[: self.classes])


class IcarlHead(NearestMeanHead):
    teacher_weight: Tensor

    def __init__(self, task: Task, temperature: float, weight: float, softening: float) -> None:
        super().__init__(task, temperature)
        self.distillation_weight, self.softening = weight, softening
        self.register_buffer("teacher_weight", torch.zeros(task.classes, task.feature_width))

    def meet_network(self, network: Network) -> None:
        """Keep a frozen copy of the network as the teacher for distillation."""
        self.teacher = network.frozen_copy()

    def begin_session(self, network: Network, features: Tensor, labels: Tensor) -> None:
        """Update the teacher to the model so far, then start the new classes' weights."""
        self.teacher.load_state_dict(network.state_dict())
        self.teacher_weight.copy_(self.weight)
        super().begin_session(network, features, labels)

    def training_step(self, network: Network, batch: Batch) -> Outcome:
        losses, scores = super().training_step(network, batch)
        old, scale = self.old_classes, self.temperature / self.softening
        with torch.no_grad():
            taught = cosines(self.teacher(batch.views[0]), self.teacher_weight[:old])
        student, teacher = ((scale * each).log_softmax(dim=1) for each in (scores[:, :old], taught))
        divergence = functional.kl_div(student, teacher, reduction="batchmean", log_target=True)
        weight = self.distillation_weight * self.softening**2
        return Outcome(losses | {"distillation": weight * divergence}, scores)

    def train(self, mode: bool = True) -> Self:
        """Keep the teacher in evaluation mode, so that its statistics stay."""
        super().train(mode)
        self.teacher.eval()
        return self
