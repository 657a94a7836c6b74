"""Measuring the requested metrics, and whatever `observe` wants, from each session's scores."""

import math
from collections.abc import Callable, Sequence
from numbers import Real
from typing import Any

from fscil_tui import plugins
from fscil_tui.classifiers import CLASSIFIERS
from fscil_tui.errors import RunError
from fscil_tui.evaluation.intervals import over_seeds
from fscil_tui.metrics import FURTHER_METRICS, Metric, further_metric
from fscil_tui.plugins.sources import source_digest
from fscil_tui.sessions.loop import Measured, Scored
from fscil_tui.store.records import MetricValues

Observe = Callable[[Scored], Any]  # it may run in a worker, so it must return what it finds


class Measuring:
    def __init__(self, names: Sequence[str], observe: Observe | None) -> None:
        if names:
            plugins.load_from_environment()
        self._metrics, self._observe = list(map(further_metric, names)), observe
        self.open_set = any(metric.open_set for metric in self._metrics)
        self.measure = self._measure if names or observe else None  # None keeps the fast path open

    def summarise(self, measured: Sequence[Measured], sessions: int) -> dict[str, MetricValues]:
        """Average each metric over the draws, session by session."""
        by_session = [[m.values for m in measured if m.session == n] for n in range(sessions)]
        found = {}
        for place, metric in enumerate(self._metrics):
            means = [over_seeds([values[place] for values in drawn]) for drawn in by_session]
            # The base session is the same in every draw, and is scored once.
            intervals = [(each.interval or 0.0) if each else None for each in means]
            found[metric.name] = MetricValues(
                label=metric.label,
                values=[each.mean if each else None for each in means],
                intervals=intervals if len(by_session[-1]) > 1 else [],
                code=metric_code(metric.name),
            )
        return found

    def _measure(self, scored: Scored) -> Measured:
        values = [_metric_value(metric, scored) for metric in self._metrics]
        observed = self._observe(scored) if self._observe else None
        return Measured(scored.session.number, values, observed)


def metric_code(name: str) -> str | None:
    """Return a digest of a plug-in metric's source, or None if it is built in or not loaded."""
    if FURTHER_METRICS.is_built_in(name) or name not in FURTHER_METRICS.names():
        return None
    return source_digest(FURTHER_METRICS.load(name))[:16]


def plug_in_among(classifier: str, metrics: Sequence[str]) -> str | None:
    """Return the first name that is not built in."""
    if not CLASSIFIERS.is_built_in(classifier):
        return classifier
    return next((name for name in metrics if not FURTHER_METRICS.is_built_in(name)), None)


def _metric_value(metric: Metric, scored: Scored) -> float | None:
    scores, labels = scored.scores, scored.labels
    if metric.open_set and scored.of_all is not None:
        scores, labels = scored.of_all, scored.protocol.test_labels
    value = metric.measure(scores.copy(), labels.copy(), list(scored.classes))
    if value is not None and not (isinstance(value, Real) and math.isfinite(value)):
        raise RunError(
            f"in session {scored.session.number}, the metric {metric.name} gave {value!r}; it "
            "must give a finite number, or None"
        )
    return None if value is None else float(value)
