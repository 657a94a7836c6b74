"""A stage's optimisers. All of their state is in tensors from the start, as a graph requires."""

from collections import defaultdict
from typing import Any

import torch
from torch import Tensor, nn

from fscil_tui.stages import Train
from fscil_tui.training.model import Model
from fscil_tui.training.muon import Muon, takes_muon

ADAM_BETA_2 = 0.999
_NAMES_IN_CHECKPOINTS = {
    "momentum_buffer": "momentum",
    "exp_avg": "momentum",
    "exp_avg_sq": "momentum.squared",
    "step": "momentum.steps",
}


class Optimisers:
    """A stage's optimisers as one: SGD or AdamW, and Muon if `muon_lr` is set."""

    def __init__(self, model: Model, train: Train) -> None:
        trained = {p: name for name, p in model.named_parameters() if p.requires_grad}
        self._names: dict[Any, str] = trained
        self._clip_norm = train.clip_norm
        in_backbone = set(model.backbone.parameters())
        for_muon = [p for p in trained if train.muon_lr and p in in_backbone and takes_muon(p)]
        taken = set(for_muon)
        others = [p for p in trained if p not in taken]
        self.each = [_fused(model, train, others)]
        if train.muon_lr and for_muon:
            self.each.append(
                Muon(for_muon, train.muon_lr / train.lr, train.momentum, model.hardware)
            )
        for optimiser in self.each:
            _start_state(optimiser)

    def set_lr(self, lr: float) -> None:
        for group in (group for optimiser in self.each for group in optimiser.param_groups):
            group["lr"].fill_(lr * group["lr_factor"])

    def step(self) -> None:
        if self._clip_norm:
            nn.utils.clip_grad_norm_(list(self._names), self._clip_norm)
        for optimiser in self.each:
            optimiser.step()
            optimiser.zero_grad()

    def state(self) -> dict[str, Tensor]:
        return {
            f"{_NAMES_IN_CHECKPOINTS[kind]}.{self._names[parameter]}": tensor
            for optimiser in self.each
            for parameter, state in optimiser.state.items()
            for kind, tensor in state.items()
        }


def _fused(model: Model, train: Train, parameters: list[nn.Parameter]) -> torch.optim.Optimizer:
    undecayed, in_backbone = set(model.head.undecayed()), set(model.backbone.parameters())
    members: dict[tuple[float, float], list[Tensor]] = defaultdict(list)
    for parameter in parameters:
        factor = train.backbone_lr_factor if parameter in in_backbone else 1.0
        members[factor, 0.0 if parameter in undecayed else train.weight_decay].append(parameter)
    device = model.hardware.device
    groups = [
        {
            "params": each,
            "lr": torch.zeros((), device=device),
            "lr_factor": factor,
            "weight_decay": decay,
        }
        for (factor, decay), each in members.items()
    ]
    if train.optimizer == "adamw":
        betas = (train.momentum, ADAM_BETA_2)
        return torch.optim.AdamW(groups, betas=betas, fused=True, capturable=device.type == "cuda")
    return torch.optim.SGD(groups, momentum=train.momentum, nesterov=train.nesterov, fused=True)


def _start_state(optimiser: torch.optim.Optimizer) -> None:
    """torch treats a first step without state specially, and a graph would freeze that branch."""
    for parameter in (each for group in optimiser.param_groups for each in group["params"]):
        state = optimiser.state[parameter]
        if isinstance(optimiser, torch.optim.AdamW):
            state["step"] = torch.zeros((), device=parameter.device)
            state["exp_avg"], state["exp_avg_sq"] = (torch.zeros_like(parameter) for _ in range(2))
        else:
            state["momentum_buffer"] = torch.zeros_like(parameter)
