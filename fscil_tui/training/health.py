"""Stopping a run that can no longer give a meaningful result."""

import math

import numpy as np

from fscil_tui.classifiers.interface import Floats, l2_normalise
from fscil_tui.errors import RunError

HINT = "Try a lower train.lr or more train.warmup_steps"


def check_losses(losses: dict[str, float], epoch: int, lr: float) -> None:
    for name, value in losses.items():
        if not math.isfinite(value):
            raise RunError(
                f"the {name} loss became {value} in epoch {epoch}, at learning rate {lr:.3g}. "
                f"{HINT}"
            )


class CollapseWatch:
    """A check that stops a run whose training accuracy stays at chance for too long."""

    EPOCHS = 5
    STEPS = 200
    CHANCE_FACTOR = 1.25

    def __init__(self, classes: int, steps_per_epoch: int) -> None:
        self.chance = 100 / classes
        self.patience = max(self.EPOCHS, math.ceil(self.STEPS / steps_per_epoch))
        self.epochs_at_chance = 0

    def check(self, accuracy: float, epoch: int) -> None:
        at_chance = accuracy < self.CHANCE_FACTOR * self.chance
        self.epochs_at_chance = self.epochs_at_chance + 1 if at_chance else 0
        if self.epochs_at_chance >= self.patience:
            raise RunError(
                f"training collapsed: accuracy has been at chance ({accuracy:.1f}%) for "
                f"{self.patience} epochs, up to epoch {epoch}. {HINT}"
            )


def check_features(features: Floats, *, trained: bool = True) -> None:
    """Refuse features that are not finite, or all alike (exactly so, unless `trained` here)."""
    hint = HINT if trained else "Check the weights, and that the images are not all alike"
    if not np.isfinite(features).all():
        raise RunError(f"the network gives features that are not finite. {hint}")
    spread = np.ptp(l2_normalise(features[:: max(1, len(features) // 1000)]), axis=0).max()
    if spread <= (1e-5 if trained else 0):
        raise RunError(f"the network has collapsed: every image has the same features. {hint}")
