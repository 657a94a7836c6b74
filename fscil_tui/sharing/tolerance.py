"""How far rounding can move a result's numbers, from the near ties among its scores."""

from collections import defaultdict
from collections.abc import Hashable, Iterable

import numpy as np

from fscil_tui.metrics import DRAWN, METRICS
from fscil_tui.sessions.loop import Scored
from fscil_tui.sessions.metrics import session_metrics
from fscil_tui.store.records import Result

Place = tuple[Hashable, int]  # a metric or a row of the matrix, and a session or a draw
ASKED_SHARE = 0.005  # of a further metric, which rounding may move without any tie


def tie_widths(rounding: float, scored: Scored) -> dict[Place, float]:
    """Return how far each metric of a session moves between winning and losing all near ties.

    Two scores are a near tie if they differ by less than `rounding` times their row's range.
    """
    nudge = np.zeros_like(scored.scores, np.result_type(scored.scores, np.float32))
    nudge[np.arange(len(nudge)), scored.labels] = rounding * np.ptp(scored.scores, axis=1)
    won, lost = (
        session_metrics(scored.scores + each, scored.labels, scored.classes)
        for each in (nudge, -nudge)
    )
    number = scored.session.number
    pairs: dict[Place, tuple[float | None, float | None]] = {
        (key, number): (getattr(won, key), getattr(lost, key))
        for key in METRICS
        if hasattr(won, key)
    }
    row = enumerate(zip(won.by_session, lost.by_session, strict=True))
    pairs |= {(number, session): pair for session, pair in row}
    return {place: (most or 0) - (least or 0) for place, (most, least) in pairs.items()}


class NearTies:
    """Each number's tolerance, from the `tie_widths` of a result's sessions."""

    def __init__(self, widths: Iterable[dict[Place, float]]) -> None:
        self._widths: dict[Place, float] = defaultdict(float)  # the largest of any draw
        for place, width in (each for session in widths for each in session.items()):
            self._widths[place] = max(self._widths[place], width)

    def allowed(self, place: Place, value: float = 0.0) -> float:
        """Return a number's tolerance in points. A mean or difference gets twice the widest tie."""
        is_asked = isinstance(place[0], tuple) and place[0][0] == "asked"
        least = ASKED_SHARE * abs(value) if is_asked else 0.0
        return self._widths.get(place, max(least, 2 * max(self._widths.values())))


def numbers_of(result: Result) -> dict[Place, float]:
    """Return every number of a result that tables may show."""
    series: dict[Hashable, list[float | None]] = dict(enumerate(result.accuracy_matrix))
    series |= {metric: getattr(result, metric) for metric in METRICS}
    for name, measured in result.metrics.items():
        series |= {("asked", name): measured.values, ("asked", name, "±"): measured.intervals}
    if draws := result.draws:
        series |= {("interval", metric): each for metric, each in draws.intervals.items()}
        series |= {("draws", key): getattr(draws, key) for key in DRAWN}
    return {
        (key, place): value
        for key, values in series.items()
        for place, value in enumerate(values)
        if value is not None
    }
