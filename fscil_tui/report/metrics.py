"""The five accuracies of a session, by their keys in a result. docs/metrics.md defines them."""

from typing import NamedTuple

from fscil_tui.components import suggest
from fscil_tui.errors import InputError


class Metric(NamedTuple):
    """What users see a metric called."""

    title: str  # of its column, and its name after --metric
    words: str  # in a caption, and on an axis


METRICS = {
    "accuracy": Metric("all", "accuracy"),
    "base_accuracy": Metric("base", "base-class accuracy"),
    "novel_accuracy": Metric("novel", "novel-class accuracy"),
    "harmonic_mean": Metric("harmonic", "harmonic mean"),
    "novel_only_accuracy": Metric("novel only", "novel-only accuracy"),
}


def metric_key(name: str) -> str:
    """The key of the metric that a user named by its title or its key."""
    spelled = "_".join(name.lower().replace("-", " ").split())
    for key, metric in METRICS.items():
        if spelled in (key, metric.title.replace(" ", "_")):
            return key
    titles = [metric.title.replace(" ", "-") for metric in METRICS.values()]
    raise InputError(f"unknown metric {name!r}; {suggest(name, titles)}")
