"""Learning rates as plain functions of the step, so that resuming needs no scheduler state."""

import math


def cosine_factor(step: int, steps: int, final_fraction: float) -> float:
    return final_fraction + (1 - final_fraction) * (1 + math.cos(math.pi * step / steps)) / 2


def warmup_factor(step: int, warmup_steps: int) -> float:
    return min(1.0, (step + 1) / (warmup_steps + 1))
