"""A stage's optimisers. All of their state is in tensors from the start, as a graph requires."""

from collections import defaultdict
from typing import Any

import torch
from torch import Tensor, nn

from fscil_tui.stages import Train
from fscil_tui.training.model import Model
from fscil_tui.training.muon import Muon, takes_muon

ADAM_BETA_2 = 0.999
FIRST_LOSS_SCALE = 1024  # from torch's 65,536, a short session would skip most of its steps
TRIAL_LOSS_SCALE = 128  # low, because a trial step that overflows is skipped and shows nothing
_NAMES_IN_CHECKPOINTS = {
    "momentum_buffer": "momentum",
    "exp_avg": "momentum",
    "exp_avg_sq": "momentum.squared",
    "step": "momentum.steps",
}


class Optimisers:
    """A stage's optimisers as one: SGD or AdamW, and Muon if `muon_lr` is set.

    In fp16, torch's loss scaler takes this for its one optimiser, so that all skip a step together.
    """

    _step_supports_amp_scaling = True  # the scaler then sets `found_inf` instead of syncing
    found_inf: Tensor | None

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
            lr_factor = train.muon_lr / train.lr
            self.each.append(Muon(for_muon, lr_factor, train.momentum, model.hardware))
        for optimiser in self.each:
            _start_state(optimiser)
        self.param_groups = [group for optimiser in self.each for group in optimiser.param_groups]
        device = model.hardware.device
        self._scaler: Any = torch.amp.GradScaler(
            device.type, FIRST_LOSS_SCALE, enabled=model.hardware.precision == "fp16"
        )
        self._scaler.scale(torch.zeros((), device=device))  # it makes its tensors on first use

    def set_lr(self, lr: float) -> None:
        for group in self.param_groups:
            group["lr"].fill_(lr * group["lr_factor"])

    def scaled(self, loss: Tensor) -> Tensor:
        scaled: Tensor = self._scaler.scale(loss)
        return scaled

    def update(self) -> None:
        """Unscale and clip the gradients, then take a step through the gradient scaler."""
        self._scaler.unscale_(self)
        if self._clip_norm:
            nn.utils.clip_grad_norm_(list(self._names), self._clip_norm)
        self._scaler.step(self)
        self._scaler.update()

    def step(self) -> None:
        """Step each optimiser and clear its gradients; the scaler calls this in `update`."""
        for optimiser in self.each:
            vars(optimiser)["found_inf"] = getattr(self, "found_inf", None)
            optimiser.step()
            optimiser.zero_grad()

    def forget(self) -> None:
        """Zero the momenta and set a safe loss scale, before a trial step."""
        for tensor in self.state().values():
            tensor.zero_()
        if self._scaler.is_enabled():
            self._scaler.update(float(TRIAL_LOSS_SCALE))

    def state(self) -> dict[str, Tensor]:
        scaler = self._scaler
        scaling = {}
        if scaler.is_enabled():  # its own state_dict holds numbers, and these must stay live
            scaling = {"loss_scale": scaler._scale, "loss_scale.steps": scaler._growth_tracker}
        return scaling | {
            f"{_NAMES_IN_CHECKPOINTS[kind]}.{self._names[parameter]}": tensor
            for optimiser in self.each
            for parameter, state in optimiser.state.items()
            for kind, tensor in state.items()
        }


def _fused(model: Model, train: Train, parameters: list[nn.Parameter]) -> torch.optim.Optimizer:
    """Build the fused SGD or AdamW, with a group for each learning rate and weight decay."""
    undecayed, in_backbone = set(model.head.undecayed()), set(model.backbone.parameters())
    members: dict[tuple[float, float], list[Tensor]] = defaultdict(list)
    for parameter in parameters:
        factor = train.backbone_lr_factor if parameter in in_backbone else 1.0
        members[factor, 0.0 if parameter in undecayed else train.weight_decay].append(parameter)
    device = model.hardware.device
    groups: list[dict[str, Any]] = []
    for (factor, decay), each in members.items():
        lr = torch.zeros((), device=device)
        groups.append({"params": each, "lr": lr, "lr_factor": factor, "weight_decay": decay})
    if train.optimizer == "adamw":
        betas = (train.momentum, ADAM_BETA_2)
        return torch.optim.AdamW(groups, betas=betas, fused=True, capturable=device.type == "cuda")
    return torch.optim.SGD(groups, momentum=train.momentum, nesterov=train.nesterov, fused=True)


def _start_state(optimiser: torch.optim.Optimizer) -> None:
    """Create the state up front, or a CUDA graph would freeze torch's first-step branch."""
    for parameter in (each for group in optimiser.param_groups for each in group["params"]):
        state = optimiser.state[parameter]
        if isinstance(optimiser, torch.optim.AdamW):
            state["step"] = torch.zeros((), device=parameter.device)
            state["exp_avg"], state["exp_avg_sq"] = (torch.zeros_like(parameter) for _ in range(2))
        else:
            state["momentum_buffer"] = torch.zeros_like(parameter)
