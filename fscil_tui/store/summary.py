"""A row of session accuracies in brief. docs/metrics.md defines the four numbers."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean


@dataclass(frozen=True)
class Summary:
    first: float | None = None
    last: float | None = None
    mean: float | None = None
    drop: float | None = None

    @classmethod
    def of(cls, accuracy: Sequence[float], *, whole: bool = True) -> "Summary":
        """Until the last session is scored, there is only the first."""
        if not accuracy:
            return cls()
        if not whole:
            return cls(accuracy[0])
        return cls(accuracy[0], accuracy[-1], fmean(accuracy), accuracy[0] - accuracy[-1])
