"""One optimisation step, the same on every device: gather, augment, forward, backward, update."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor

from fscil_tui.errors import InputError
from fscil_tui.methods.head import Batch, Head, Outcome, Targets
from fscil_tui.methods.network import Network
from fscil_tui.training import plan
from fscil_tui.training.augment.augmenter import Augmenter, Operations
from fscil_tui.training.model import Model
from fscil_tui.training.optimisers import Optimisers
from fscil_tui.training.stage import Stage

Piece = Callable[..., Any]
# Returns a piece of the forward pass, compiled or not. Pieces are plain functions of modules,
# so runs share a compiled piece whenever they share its architecture.
Compiler = Callable[[Piece], Piece]
Tally = tuple[Tensor, Tensor, list[str]]  # the loss; what it adds to the totals; the terms' names


def uncompiled(piece: Piece) -> Piece:
    return piece


def _augment(
    augmenter: Augmenter, images: Tensor, labels: Tensor, rows: Tensor, views: list[Operations]
) -> tuple[list[Tensor], Targets]:
    chosen = rows[:, plan.IMAGE].long()
    return augmenter.for_training(images[chosen], labels[chosen], rows, views)


def _encode(network: Network, images: Tensor) -> Tensor:
    features: Tensor = network(images)
    return features


def _score(head: Head, features: Tensor, targets: Targets) -> Tally:
    return _tally(head(features, targets), targets)


def _head_training_step(head: Head, network: Network, batch: Batch) -> Tally:
    return _tally(head.training_step(network, batch), batch.targets)


def _tally(outcome: Outcome, targets: Targets) -> Tally:
    losses, scores = outcome
    images = len(targets.labels)
    predictions = scores.argmax(dim=1)[:images]
    scored = Targets(*(None if each is None else each[: len(predictions)] for each in targets))  # type: ignore[arg-type]
    accuracy = scored.mean(lambda labels: (predictions == labels).to(scores.dtype))
    terms = torch.stack(list(losses.values()))
    return terms.sum(), torch.cat([terms.detach(), accuracy[None]]) * images, list(losses)


class Step:
    """One optimisation step, from rows of a plan to updated weights.

    Everything that changes lives in tensors that stay in place, as a CUDA graph requires.
    """

    def __init__(self, model: Model, stage: Stage, images: Tensor, labels: Tensor) -> None:
        self.model, self.images, self.labels = model, images, labels
        self.stage, self.views = stage, list(map(Operations.of, stage.views))
        self.network, self.optimisers = model.network(), Optimisers(model, stage.train)
        self.epoch = torch.zeros((), dtype=torch.int64, device=model.hardware.device)
        # The first step names the loss terms. `totals` sums each of them, and then the accuracy,
        # over the images since it was last read.
        self.loss_names: list[str] = []
        self.totals = torch.zeros(0)
        self.frozen = {f"model.{name}": each for name, each in model.frozen_parameters().items()}
        self._versions: dict[str, int] = {}
        self._places = self._model_tensors()  # held, so that no other tensor gets their memory

    def batch(self, rows: Tensor, compiler: Compiler = uncompiled) -> Batch:
        """Gather and augment the images that these rows of a plan name."""
        augment, draws = compiler(_augment), rows[:, len(self.views) * plan.WIDTH :]
        views, targets = augment(self.model.augmenter, self.images, self.labels, rows, self.views)
        return Batch(views, targets, draws, self.epoch, self.stage.number)

    def forward(self, batch: Batch, compiler: Compiler = uncompiled) -> Tally:
        """Return the total loss, the batch's sums for `totals`, and the loss terms' names."""
        head = self.model.head
        if type(head).training_step is Head.training_step:
            # In two pieces, so that a sweep over the head's settings compiles the backbone once.
            features = compiler(_encode)(self.network, batch.views[0])
            tally: Tally = compiler(_score)(head, features, batch.targets)
        else:
            tally = compiler(_head_training_step)(head, self.network, batch)
        return tally

    def accumulate(self, batch: Batch, share: float = 1.0, compiler: Compiler = uncompiled) -> None:
        """Add the gradients of a micro-batch, which is `share` of its batch."""
        loss, sums, names = self.forward(batch, compiler)
        if not self.loss_names:
            self.loss_names, self.totals = names, torch.zeros_like(sums)
        elif names != self.loss_names:
            raise InputError(
                f"the method's losses changed from {self.loss_names} to {names} within a stage; "
                "always give the same ones, and multiply a term by 0 to leave it out"
            )
        torch.autograd.backward(self.optimisers.scaled(loss if share == 1 else share * loss))
        self.totals += sums.detach()
        with torch.no_grad():
            self.model.head.after_backward()

    def update(self) -> None:
        """Update the weights from their gradients, then call the head's `after_step`."""
        self.optimisers.update()
        with torch.no_grad():
            self.model.head.after_step(self.network)

    def __call__(self, rows: Tensor, compiler: Compiler = uncompiled) -> None:
        for piece in torch.split(rows, self.stage.train.micro_batches(len(rows))):
            self.accumulate(self.batch(piece, compiler), len(piece) / len(rows), compiler)
        self.update()

    def take_totals(self) -> list[float]:
        """Read and reset the totals, which waits for all the steps that the device has queued."""
        totals = self.totals.tolist()
        self.totals.zero_()
        return totals

    def state(self) -> dict[str, Tensor]:
        """Return the model's and the optimisers' live tensors, which a checkpoint must hold."""
        return self.model.state_dict(prefix="model.") | self.optimisers.state()

    def moving_state(self) -> dict[str, Tensor]:
        """Return `state` without the frozen weights, which are most of a tuned ViT."""
        return {name: each for name, each in self.state().items() if name not in self.frozen}

    def check_in_place(self) -> None:
        """Refuse a replaced tensor or changed frozen weight, which breaks graphs and trials."""
        for name, tensor in self._model_tensors().items():
            if name not in self._places or tensor.data_ptr() != self._places[name].data_ptr():
                raise InputError(
                    f"training replaced the tensor {name} by another, and a CUDA graph would go "
                    "on with the old one. Register it when its module is built, and change it in "
                    "place, as with copy_()"
                )
        for name, weight in self.frozen.items():
            # Counted from the first step, since a resumed run has filled them by then.
            if weight._version != self._versions.setdefault(name, weight._version):
                raise InputError(
                    f"training changed the frozen weight {name}; keep it in a buffer instead"
                )

    def _model_tensors(self) -> dict[str, Tensor]:
        named = [*self.model.named_parameters(), *self.model.named_buffers()]
        return {name: tensor.detach() for name, tensor in named}

    @contextmanager
    def on_trial(self) -> Iterator[None]:
        """Undo the steps taken in this block: restore weights, momenta and BatchNorm buffers."""
        saved = {name: tensor.clone() for name, tensor in self.moving_state().items()}
        try:
            yield
        finally:
            self.model.zero_grad()
            self.totals.zero_()
            for name, tensor in self.moving_state().items():
                tensor.copy_(saved.get(name, tensor))
