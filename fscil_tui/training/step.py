"""One optimisation step, the same on every device: gather, augment, forward, backward, update."""

from collections import defaultdict
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn

from fscil_tui.methods.head import Head, Targets
from fscil_tui.training import plan
from fscil_tui.training.augment import Augmenter
from fscil_tui.training.model import Model
from fscil_tui.training.muon import Muon, takes_muon
from fscil_tui.training.overlap import Overlap

Stage = Callable[..., Any]
# Gives a stage of the forward pass as it is, or compiled. Stages are plain functions of modules,
# so runs share a compiled stage whenever they share its architecture.
Compiler = Callable[[Stage], Stage]


def uncompiled(stage: Stage) -> Stage:
    return stage


def _augment(
    augmenter: Augmenter, images: Tensor, labels: Tensor, rows: Tensor
) -> tuple[Tensor, Targets]:
    chosen = rows[:, plan.IMAGE].long()
    return augmenter.for_training(images[chosen], labels[chosen], rows)


def _encode(backbone: nn.Module, inputs: Tensor) -> Tensor:
    features: Tensor = backbone(inputs)
    return features.float()


def _score(head: Head, features: Tensor, targets: Targets) -> tuple[Tensor, Tensor]:
    losses, scores = head(features, targets)
    predictions = scores.argmax(dim=1)
    accuracy = targets.mean(lambda labels: (predictions == labels).float())
    terms = torch.stack(list(losses.values()))
    return terms.sum(), torch.cat([terms.detach(), accuracy[None]]) * len(features)


class Step:
    """Everything that changes lives in tensors that stay in place, as a CUDA graph requires."""

    def __init__(self, model: Model, images: Tensor, labels: Tensor) -> None:
        self.model, self.images, self.labels = model, images, labels
        hardware = model.hardware
        self.overlap: Overlap | None = None
        if hardware.device.type == "cuda" and model.recipe.runtime.cuda_graph:
            self.overlap = Overlap(model.backbone, hardware)
        self.optimizers = self._make_optimizers()
        self.loss_names = self._probe_loss_names()
        # Sums over images since they were last read: each loss term, then the accuracy.
        self.totals = torch.zeros(len(self.loss_names) + 1, device=hardware.device)

    def batch(self, rows: Tensor, compiler: Compiler = uncompiled) -> tuple[Tensor, Targets]:
        """The augmented images of these rows of a plan."""
        inputs, targets = compiler(_augment)(self.model.augmenter, self.images, self.labels, rows)
        return inputs, targets

    def forward(self, rows: Tensor, compiler: Compiler = uncompiled) -> tuple[Tensor, Tensor]:
        """The loss, and what these rows add to `totals`."""
        inputs, targets = self.batch(rows, compiler)
        with self.model.hardware.autocast():
            features = compiler(_encode)(self.model.backbone, inputs)
        loss, sums = compiler(_score)(self.model.head, features, targets)
        return loss, sums

    def __call__(self, rows: Tensor, compiler: Compiler = uncompiled) -> None:
        if self.overlap:
            self.overlap.begin()
        loss, sums = self.forward(rows, compiler)
        torch.autograd.backward(loss)
        self.totals += sums.detach()
        if self.overlap:
            self.overlap.finish()
        for optimizer in self.optimizers:
            optimizer.step()
            optimizer.zero_grad()

    def take_totals(self) -> list[float]:
        """The only place where training waits for the device."""
        totals = self.totals.tolist()
        self.totals.zero_()
        return totals

    def set_lr(self, lr: float) -> None:
        for group in (group for each in self.optimizers for group in each.param_groups):
            group["lr"].fill_(lr * group["lr_factor"])

    def state(self) -> dict[str, Tensor]:
        """The live tensors that a checkpoint must hold."""
        states = {key: state for each in self.optimizers for key, state in each.state.items()}
        momenta = {
            f"momentum.{name}": states[parameter]["momentum_buffer"]
            for name, parameter in self.model.named_parameters()
            if parameter.requires_grad
        }
        return self.model.state_dict(prefix="model.") | momenta

    @torch.no_grad()
    def restore(self, saved: dict[str, Tensor]) -> None:
        for name, tensor in self.state().items():
            tensor.copy_(saved[name])

    def _make_optimizers(self) -> list[torch.optim.Optimizer]:
        train = self.model.recipe.train
        undecayed = set(self.model.head.undecayed())
        trained = [parameter for parameter in self.model.parameters() if parameter.requires_grad]
        in_backbone = set(self.model.backbone.parameters())
        groups: dict[tuple[float, float], list[Tensor]] = defaultdict(list)
        for_muon = []
        for parameter in trained:
            if train.muon_lr and parameter in in_backbone and takes_muon(parameter):
                for_muon.append(parameter)
                continue
            factor = train.backbone_lr_factor if parameter in in_backbone else 1.0
            groups[factor, 0.0 if parameter in undecayed else train.weight_decay].append(parameter)
        sgd = torch.optim.SGD(
            [
                {"params": members, "lr_factor": factor, "weight_decay": decay}
                | {"lr": torch.zeros((), device=self.model.hardware.device)}
                for (factor, decay), members in groups.items()
            ],
            momentum=train.momentum,
            nesterov=train.nesterov,
            fused=True,
        )
        optimizers: list[torch.optim.Optimizer] = [sgd]
        if train.muon_lr and for_muon:
            factor = train.muon_lr / train.lr
            optimizers.append(Muon(for_muon, factor, train.momentum, self.model.hardware))
        # SGD treats a first step without buffers specially, and a graph would freeze that branch.
        for optimizer in optimizers:
            for parameter in (each for group in optimizer.param_groups for each in group["params"]):
                optimizer.state[parameter]["momentum_buffer"] = torch.zeros_like(parameter)
        return optimizers

    @torch.no_grad()
    def _probe_loss_names(self) -> list[str]:
        features = torch.ones(2, self.model.feature_width, device=self.labels.device)
        return list(self.model.head.eval()(features, Targets(self.labels[:2])).losses)
