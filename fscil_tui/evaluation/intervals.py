"""The mean and spread of an accuracy or a difference, with a record of what they are over."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from statistics import fmean
from typing import Any

from fscil_tui.metrics import DRAWN
from fscil_tui.store.records import Draws

ROUNDING = 1e-9  # points of accuracy


class Sampled(StrEnum):
    """A source of randomness in a result, as the plural that tables use."""

    SEEDS = "training seeds"
    CLASS_ORDERS = "class orders"
    SHOT_SEEDS = "shot seeds"
    DRAWS = "draws of the shots"
    SHUFFLED_DRAWS = "draws of the shots and of the novel classes' order"
    TEST_IMAGES = "test images"


@dataclass(frozen=True)
class Spread:
    """What a ± is: over how many samples of which kinds, and whether a deviation or an interval."""

    counts: tuple[tuple[Sampled, int], ...]
    total: int  # their product, unless some runs are missing
    is_interval: bool

    @classmethod
    def interval_over(cls, kind: Sampled, count: int) -> "Spread":
        return cls(((kind, count),), count, is_interval=True)

    @classmethod
    def of_draws(cls, draws: Draws) -> "Spread":
        kind = Sampled.SHUFFLED_DRAWS if draws.shuffle_classes else Sampled.DRAWS
        return cls.interval_over(kind, draws.count)

    @property
    def kinds(self) -> list[Sampled]:
        return [kind for kind, _ in self.counts]

    @property
    def samples(self) -> str:
        """The counts as text, such as `3 training seeds x 2 class orders`."""
        parts = [f"{count:,} {kind}" for kind, count in self.counts]
        if math.prod(count for _, count in self.counts) == self.total:
            return " x ".join(parts)
        return f"{self.total} runs, of {' and '.join(parts)}" if parts else f"{self.total} runs"


@dataclass(frozen=True)
class Estimate:
    """The mean of `count` values, and their sample standard deviation. One value has none."""

    mean: float
    std: float | None
    count: int
    spread: Spread | None = None  # for one that a table shows

    @classmethod
    def of(cls, values: Sequence[float], spread: Spread | None = None) -> "Estimate":
        count, mean = len(values), fmean(values)
        # statistics.stdev works in exact fractions, which is too slow for 10,000 draws.
        std = math.dist(values, [mean] * count) / math.sqrt(count - 1) if count > 1 else None
        return cls(mean, std, count, spread)

    @property
    def interval(self) -> float | None:
        """Half the width of the mean's 95% confidence interval, by Student's t."""
        from scipy.special import stdtrit  # type: ignore[import-untyped]

        if self.std is None:
            return None
        return float(stdtrit(self.count - 1, 0.975)) * self.std / math.sqrt(self.count)

    @property
    def plus_minus(self) -> float | None:
        """Return the ±: the 95% interval or the standard deviation, as `spread` says."""
        return self.interval if self.spread and self.spread.is_interval else self.std

    @property
    def excludes_zero(self) -> bool:
        """Whether the interval excludes 0. Equal values need six, for a sign test's p < 0.05."""
        if self.interval is None or abs(self.mean) < ROUNDING:
            return False
        return abs(self.mean) > self.interval if self.interval > ROUNDING else self.count >= 6

    def as_json(self, *, interval: bool = True) -> dict[str, float | None]:
        values = {"mean": self.mean, "deviation": self.std}
        return values | {"interval": self.interval} if interval else values


Estimates = dict[str, Estimate]  # by measure


def over_seeds(values: Iterable[float | None], spread: Spread | None = None) -> Estimate | None:
    """Return the mean and spread of the values that are not None, if there are any."""
    known = [value for value in values if value is not None]
    return Estimate.of(known, spread) if known else None


def over_draws(draws: Draws) -> Estimates:
    """Return the mean and spread over the draws, for each measure in `DRAWN`."""
    return {each: Estimate.of(getattr(draws, each), Spread.of_draws(draws)) for each in DRAWN}


def paired_differences(ours: Draws, theirs: Draws) -> Estimates | None:
    """Return ours minus theirs, draw by draw, or None if the draws differ."""
    if ours.fingerprint != theirs.fingerprint:
        return None
    pairs = {m: zip(getattr(ours, m), getattr(theirs, m), strict=True) for m in DRAWN}
    spread = Spread.of_draws(ours)
    return {m: Estimate.of([a - b for a, b in each], spread) for m, each in pairs.items()}


def over_test_images(differences: Sequence[float], images: int) -> tuple[Estimate, float]:
    """Return the mean of per-image differences in points, and its two-sided p-value.

    Images that are not listed differ by 0. If each is simply right or wrong in both rows, the test
    is McNemar's exact one. For shares of several seeds or draws, it is the paired t-test.
    """
    from scipy.special import bdtr, stdtr

    spread = Spread.interval_over(Sampled.TEST_IMAGES, images)
    estimate = Estimate.of([*differences, *[0.0] * (images - len(differences))], spread)
    if set(differences) <= {-100, 0, 100}:
        won, lost = differences.count(100), differences.count(-100)
        return estimate, min(1.0, 2 * float(bdtr(min(won, lost), won + lost, 0.5)))
    error = (estimate.std or 0.0) / math.sqrt(images)
    return estimate, 2 * float(stdtr(images - 1, -abs(estimate.mean) / error)) if error else 0.0


def estimates_json(estimates: Estimates) -> dict[str, Any]:
    return {measure: each.as_json() for measure, each in estimates.items()}


def draws_json(draws: Draws) -> dict[str, Any]:
    facts = {"count": draws.count, **draws.model_dump(exclude=set(DRAWN))}
    return facts | {"estimates": estimates_json(over_draws(draws))}


def estimates_text(estimates: Estimates, *, signed: bool = False) -> str:
    """Format the means and 95% intervals, like `last 50.75 ± 3.74, mean 59.69 ± 2.10`."""
    return ", ".join(
        f"{DRAWN[measure]} {each.mean:{'+' if signed else ''}z.2f} ± {each.interval:.2f}"
        for measure, each in estimates.items()
    )
