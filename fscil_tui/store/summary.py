"""The first, last and mean accuracy over the sessions, and the drop. See docs/metrics.md."""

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
    def of(cls, sessions: Sequence[float | None], *, whole: bool = True) -> "Summary":
        """Summarise the sessions. Unless they are `whole`, only the first accuracy is known.

        Sessions without a value do not count: the novel classes have none in session 0.
        """
        if not (accuracy := [value for value in sessions if value is not None]):
            return cls()
        if not whole:
            return cls(accuracy[0])
        return cls(accuracy[0], accuracy[-1], fmean(accuracy), accuracy[0] - accuracy[-1])
