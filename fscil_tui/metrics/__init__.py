"""The metrics of a session. docs/metrics.md defines them.

Every result has those of `METRICS`. Any other is a `Metric`, in a file of this folder or in a
plug-in, and is measured when it is asked for.
"""

from abc import abstractmethod
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

from fscil_tui.components import Component, Registry, modules_in, suggest
from fscil_tui.errors import InputError

if TYPE_CHECKING:
    from numpy.typing import NDArray


class MetricLabel(NamedTuple):
    """A metric's names and unit, as tables and figures show them."""

    title: str  # of its column, and its name after --metric
    words: str  # in a caption, and on an axis
    is_change: bool = False  # true for anything but an accuracy, and then no drop is shown
    lower_is_better: bool = False
    unit: str = "%"

    @property
    def with_unit(self) -> str:
        return f"{self.words} ({self.unit})" if self.unit else self.words


class Metric(Component):
    """A metric of each session. Subclass it, write `measure`, and give its name to `--metric`.

    Attributes:
        words: What captions and axes call it, if not by its name.
        open_set: Whether it also gets the test images of the classes that are still to come.
    """

    words: ClassVar[str] = ""
    unit: ClassVar[str] = "%"
    lower_is_better: ClassVar[bool] = False
    open_set: ClassVar[bool] = False

    @abstractmethod
    def measure(
        self, scores: "NDArray[Any]", labels: "NDArray[Any]", classes: list[int]
    ) -> float | None:
        """Compute the metric from N x C scores and N labels, or None if the session has no value.

        `classes` counts the classes after each session so far, so it ends with C. An image of a
        class that is still to come has a label of C or more.
        """

    @property
    def label(self) -> MetricLabel:
        words = self.words or self.name
        return MetricLabel(self.name, words, True, self.lower_is_better, self.unit)


FURTHER_METRICS: Registry[Metric] = Registry("fscil_tui.metrics", modules_in("metrics"))

METRICS = {
    "accuracy": MetricLabel("all", "accuracy"),
    "base_accuracy": MetricLabel("base", "base-class accuracy"),
    "novel_accuracy": MetricLabel("novel", "novel-class accuracy"),
    "harmonic_mean": MetricLabel("harmonic", "harmonic mean"),
    "novel_only_accuracy": MetricLabel("novel only", "novel-only accuracy"),
    "top5_accuracy": MetricLabel("top5", "top-5 accuracy"),
    "generalised_accuracy": MetricLabel("generalised", "generalised accuracy"),
    "forgetting": MetricLabel("forgetting", "forgetting", is_change=True, lower_is_better=True),
    "backward_transfer": MetricLabel("backward transfer", "backward transfer", is_change=True),
}
ACCURACIES = list(METRICS)[:5]  # every result has these, and an earlier release's lacks the others

# The attributes that summarise a row over its sessions, and their columns' titles.
MEASURES = {
    "first": "first",
    "last": "last",
    "mean": "mean",
    "last_harmonic_mean": "harmonic",
    "last_novel_only": "novel only",
}
DRAWN = {key: MEASURES[key] for key in ("last", "mean", "last_harmonic_mean")}  # for each draw


def metric_key(name: str) -> str:
    """Return the key of a standard metric named by title or key, or else the name in snake case."""
    spelled = "_".join(name.lower().replace("-", " ").split()).replace("top_5", "top5")
    for key, metric in METRICS.items():
        if spelled in (key, metric.title.replace(" ", "_")):
            return key
    return spelled


def further_metric(name: str) -> Metric:
    """Load a metric that is computed only on request, such as AUROC or a plug-in's."""
    if name not in (further := FURTHER_METRICS.names()):
        titles = [metric.title.replace(" ", "-") for metric in METRICS.values()]
        hint = suggest(name, [*titles, *further])
        raise InputError(f"unknown metric {name!r}; {hint} (--plugin FILE.py adds your own)")
    return FURTHER_METRICS.load(name)(name=name)


def json_key(measure: str) -> str:
    """Return a measure's key in the JSON and CSV of sweeps and suites."""
    return measure.removeprefix("last_")
