"""FACT's classifier over the base and virtual classes, and its four losses, as in its code."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import Tensor, nn
from torch.nn import functional

from fscil_tui.errors import InputError
from fscil_tui.methods.fact import Fact
from fscil_tui.methods.head import Batch, Head, Outcome, Published, cosines
from fscil_tui.methods.network import Network
from fscil_tui.methods.settings import Task

BASE_CLASSES_PER_VIRTUAL = 3
MASKED_LOGIT = -1e9


class FactHead(Head):
    first_virtual: Tensor  # L2 goes on using the virtual prototypes as they began
    is_open: Tensor  # base x virtual classes: which a base class may take as its L2 target

    def __init__(self, settings: Fact, task: Task) -> None:
        super().__init__()
        base, virtual = task.base_classes, task.classes - task.base_classes
        if virtual == 0:
            raise InputError("fact reserves a virtual class for each novel one, and there is none")
        self.base, self.temperature, self.layer = base, settings.temperature, settings.mix_after
        self.balance, self.from_epoch = settings.balance, settings.from_epoch
        self.weight = nn.Parameter(torch.empty(task.classes, task.feature_width))
        nn.init.orthogonal_(self.weight)
        self.register_buffer("first_virtual", self.weight[base:].detach().clone())
        ranks = torch.rand(base, virtual).argsort(dim=0)
        self.register_buffer("is_open", (ranks < BASE_CLASSES_PER_VIRTUAL).float())

    def meet_network(self, network: Network) -> None:
        """Check that the network can be split at the layer where features are mixed."""
        try:
            network.split_at(self.layer)
        except InputError as error:
            raise InputError(f"method.mix_after: {error}") from None

    def training_step(self, network: Network, batch: Batch) -> Outcome:
        base, labels = self.base, batch.targets.labels
        early, late = network.split_at(self.layer)
        with _batch_norm_repeated(early, 3), _batch_norm_repeated(late, 2):
            maps = network.up_to(self.layer, batch.views[0])
            features = network.after(self.layer, maps)
        rows = torch.cat([self.weight[:base], self.first_virtual])
        logits = self.temperature * cosines(features, rows)
        virtual = base + (logits[:, base:] * self.is_open[labels]).argmax(dim=1)
        reserving = functional.cross_entropy(_mask_class(logits, labels), virtual)

        partners, share = batch.draws[:, 0].long(), batch.draws[0, 1].to(maps.dtype)
        mixed = network.after(self.layer, maps.index_select(0, partners).lerp(maps, share))
        mixed = self.temperature * cosines(mixed, self.weight)
        virtual, known = base + mixed[:, base:].argmax(dim=1), mixed[:, :base].argmax(dim=1)
        to_virtual = functional.cross_entropy(mixed, virtual, reduction="none")
        to_known = functional.cross_entropy(_mask_class(mixed, virtual), known, reduction="none")
        differ = labels != labels[partners]
        forecasting = ((to_virtual + to_known) * differ).sum() / differ.sum().clamp(min=1)

        is_on = batch.epoch >= self.from_epoch
        losses = {
            "classification": functional.cross_entropy(logits[:, :base], labels),
            "virtual": self.balance * reserving * is_on,
            "forecasting": self.balance * forecasting * is_on,
        }
        return Outcome(losses, logits[:, :base])

    def session_tensors(self) -> dict[str, Tensor]:
        return {"virtual": self.weight[self.base :].detach()}

    def published_tensors(self) -> dict[str, Published]:
        return {"weight": Published("fc.weight")}


def _mask_class(logits: Tensor, classes: Tensor) -> Tensor:
    return logits.scatter(1, classes[:, None], MASKED_LOGIT)


@contextmanager
def _batch_norm_repeated(layers: list[nn.Module], times: int) -> Iterator[None]:
    """Make one forward pass move BatchNorm's statistics as far as the authors' `times` passes."""
    norms = [m for layer in layers for m in layer.modules() if isinstance(m, nn.BatchNorm2d)]
    momenta = [norm.momentum for norm in norms]
    for norm, momentum in zip(norms, momenta, strict=True):
        norm.momentum = None if momentum is None else 1 - (1 - momentum) ** times
    try:
        yield
    finally:
        for norm, momentum in zip(norms, momenta, strict=True):
            norm.momentum = momentum
