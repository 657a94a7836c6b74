"""Checking an accelerated step against the eager one, on the device that will train.

Rounding flips ReLUs, so two right implementations drift far apart within a few steps. Therefore
every trial is one step from the same state, and the tolerance is measured: it is a few times what
the eager step itself changes when its weights move by a rounding error.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from fscil_tui.training.device import Precision
from fscil_tui.training.randomness import StepSeeds
from fscil_tui.training.step import Step

Changes = dict[str, Tensor]  # how far each tensor of the state moved, on the host
RunStep = Callable[[Tensor], object]

LEARNING_RATES = (0.1, 0.025)  # in turn, so that a frozen one is wrong for some trial
NOISE_FACTOR = 3
LEAST_TOLERANCE = 0.05  # as a share of the change
SIZE_FACTOR = 4
LEAST_VALUES_TO_SIZE = 16
LOSSES = "the losses"


@dataclass(frozen=True)
class Expected:
    """What the eager step changes in one trial, and how far rounding moves each change."""

    changes: Changes
    noise: dict[str, float]


@dataclass(frozen=True)
class Trials:
    """Single training steps that are undone afterwards, to compare two forms of the step."""

    step: Step
    batches: Sequence[Callable[[], Tensor]]  # each returns one trial's rows of a plan
    seeds: StepSeeds

    def expected(self, precision: Precision) -> list[Expected]:
        """Measure the eager step's changes, and how far rounding to bf16 or 10 bits moves them."""
        found = []
        for trial in range(len(self.batches)):
            changes = self._changes(self.step, trial)
            shaken = self._changes(self.step, trial, shake=2**-8 if precision == "bf16" else 2**-11)
            found.append(Expected(changes, _distances(shaken, changes)))
        return found

    def disagreement(self, run_step: RunStep, expected: list[Expected]) -> str | None:
        """Describe the first trial step in which `run_step` departs from `expected`, if any."""
        for trial, each in enumerate(expected):
            if found := _first_difference(self._changes(run_step, trial), each):
                return f"in trial step {trial + 1}, {found}"
        return None

    def _changes(self, run_step: RunStep, trial: int, shake: float = 0.0) -> Changes:
        step, rows = self.step, self.batches[trial]()
        with step.on_trial(), _with_rounding_noise(step, shake):
            step.optimisers.forget()  # old momenta would hide this step's gradient
            before = {n: t.to("cpu", copy=True) for n, t in step.moving_state().items()}
            step.optimisers.set_lr(LEARNING_RATES[trial % len(LEARNING_RATES)])
            self.seeds.set(trial + len(self.batches) if shake else trial)  # dropout is noise too
            run_step(rows)
            after = step.moving_state()
            changes = {name: after[name].cpu().float() - t.float() for name, t in before.items()}
            return {LOSSES: step.totals[:-1].to("cpu", copy=True), **changes}


@contextmanager
def _with_rounding_noise(step: Step, error: float) -> Iterator[None]:
    """Add relative noise to the weights. Frozen ones are not restored, so their outputs get it."""

    def shake_output(layer: nn.Module, inputs: object, output: Tensor) -> Tensor:
        return output * (1 + error * torch.randn_like(output))

    random, frozen = torch.Generator().manual_seed(0), set(step.frozen.values())
    with ExitStack() as hooks:
        for weight in step.model.parameters() if error else ():
            if weight not in frozen:
                factors = 1 + error * torch.randn(weight.shape, generator=random)
                weight.detach().mul_(factors.to(weight.device))
        for layer in step.model.modules() if error else ():
            if isinstance(layer, nn.Linear | nn.Conv2d) and layer.weight in frozen:
                hooks.enter_context(layer.register_forward_hook(shake_output))
        yield


def _first_difference(changes: Changes, expected: Expected) -> str | None:
    for name, distance in _distances(changes, expected.changes).items():
        wanted, noise = expected.changes[name], expected.noise[name]
        size, found = float(wanted.norm()), float(changes[name].norm())
        if not wanted.isfinite().all():
            continue  # training itself will say so, with a better hint
        within_noise = distance <= NOISE_FACTOR * noise + LEAST_TOLERANCE * size + 1e-7
        # In bf16 the noise can be as large as a gradient, but it hardly changes the norm.
        can_be_sized = wanted.numel() >= LEAST_VALUES_TO_SIZE and noise < size
        same_size = size / SIZE_FACTOR <= found <= size * SIZE_FACTOR
        if not within_noise or (can_be_sized and not same_size):
            return (
                f"{name} differed by {distance:.3g}, where the eager step gave {size:.3g} and "
                f"rounding moves that by {noise:.3g}"
            )
    return None


def _distances(ours: Changes, theirs: Changes) -> dict[str, float]:
    return {name: float((ours[name] - theirs[name]).norm()) for name in theirs}
