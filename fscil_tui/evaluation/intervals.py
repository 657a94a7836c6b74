"""How far an accuracy moves: over draws of the shots, over seeds, and between two results."""

import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from statistics import fmean
from typing import Any

from fscil_tui.store.records import Draws

MEASURES = {"last": "last", "mean": "mean", "last_harmonic_mean": "harmonic"}


@dataclass(frozen=True)
class Estimate:
    mean: float
    deviation: float  # the standard deviation of one value
    interval: float  # half the width of the mean's 95% confidence interval

    @classmethod
    def of(cls, values: Sequence[float]) -> "Estimate":
        from scipy.special import stdtrit  # type: ignore[import-untyped]

        count, mean = len(values), fmean(values)
        deviation = math.dist(values, [mean] * count) / math.sqrt(count - 1)
        student = float(stdtrit(count - 1, 0.975))
        return cls(mean, deviation, student * deviation / math.sqrt(count))

    def words(self, *, signed: bool = False) -> str:
        return f"{self.mean:{'+' if signed else ''}z.2f} ± {self.interval:.2f}"


Estimates = dict[str, Estimate]


def over_draws(draws: Draws) -> Estimates:
    return {measure: Estimate.of(getattr(draws, measure)) for measure in MEASURES}


def draws_json(draws: Draws) -> dict[str, Any]:
    facts = {"count": draws.count, **draws.model_dump(exclude=set(MEASURES))}
    return facts | {"estimates": {m: asdict(each) for m, each in over_draws(draws).items()}}


def paired_differences(ours: Draws, theirs: Draws) -> Estimates | None:
    """Ours minus theirs, draw by draw; None unless the draws are the same."""
    if ours.fingerprint != theirs.fingerprint:
        return None
    pairs = {m: zip(getattr(ours, m), getattr(theirs, m), strict=True) for m in MEASURES}
    return {measure: Estimate.of([a - b for a, b in each]) for measure, each in pairs.items()}


def estimates_words(estimates: Estimates, *, signed: bool = False) -> str:
    return ", ".join(f"{MEASURES[m]} {each.words(signed=signed)}" for m, each in estimates.items())
