"""The columns of a table of several metrics, such as `--metric last,novel,forgetting,flops`."""

from collections.abc import Sequence
from dataclasses import dataclass

from fscil_tui.errors import InputError
from fscil_tui.metrics import METRICS, metric_key
from fscil_tui.report.results.costs import COSTS, cost_entries, costs_of
from fscil_tui.report.rows import Row
from fscil_tui.report.table import Entry

# Summaries of the accuracy on all classes.
SUMMARIES = {
    "first": "in the first session",
    "last": "in the last session",
    "mean": "averaged over the sessions",
    "drop": "lost from the first session to the last",
}
# The metrics whose last value a row of measured.csv has, as that row's attributes.
KEPT_IN_CSV = {"harmonic_mean": "last_harmonic_mean", "novel_only_accuracy": "last_novel_only"}


@dataclass(frozen=True)
class Column:
    """A summary of the accuracy, a cost, or a metric in the last session that has it."""

    key: str

    @property
    def is_cost(self) -> bool:
        return self.key in COSTS

    @property
    def is_metric(self) -> bool:
        """Tell whether this is a per-session metric, rather than a cost or a summary."""
        return not (self.is_cost or self.key in SUMMARIES)

    @property
    def title(self) -> str:
        known = COSTS.get(self.key) or METRICS.get(self.key)
        return known.title if known else self.key

    @property
    def record_key(self) -> str:
        """The column's key in JSON and CSV."""
        return f"last_{self.key}" if self.is_metric else self.key

    def meaning(self, rows: Sequence[Row]) -> str:
        """Say what the column's numbers are, for a caption."""
        if self.is_cost:
            return self.title
        label = rows[0].in_metric(self.key).metric_label if self.is_metric else rows[0].metric_label
        return f"{label.with_unit} {SUMMARIES.get(self.key, SUMMARIES['last'])}"

    def entry(self, row: Row) -> Entry:
        if self.is_cost:
            return cost_entries(row)[list(COSTS).index(self.key)]
        if not self.is_metric:
            spread = row.last_spread if self.key == "last" else row.spread(self.key)
            return Entry(value := getattr(row, self.key), None if value is None else spread)
        if row.kind == "reproduced" and (measure := KEPT_IN_CSV.get(self.key)):
            return Entry.of(row.estimate(measure))
        if not (row.result and row.whole):
            return Entry()
        own = row.in_metric(self.key)
        return Entry(own.last, own.last_spread)

    def value(self, row: Row) -> float | None:
        """Return the row's number. Unlike `entry`, this leaves a cost unscaled."""
        return costs_of(row)[self.key] if self.is_cost else self.entry(row).value

    def lower_is_better(self, rows: Sequence[Row]) -> bool:
        if self.is_metric:
            ours = (row.in_metric(self.key) for row in rows if row.result and row.whole)
            return next((row.metric_label.lower_is_better for row in ours), False)
        return self.is_cost or self.key == "drop"


def named_columns(metric: str) -> list[Column]:
    keys = list(map(metric_key, metric.split(",")))
    if "" in keys:
        raise InputError(f"--metric {metric!r} has a blank; write it like last,novel,forgetting")
    return list(map(Column, dict.fromkeys("last" if k == "accuracy" else k for k in keys)))


def columns_of(metric: str) -> list[Column]:
    """Return the columns of `--metric`, or none if it names one metric to show by session."""
    columns = named_columns(metric)
    return [] if "," not in metric and Column(metric_key(metric)).is_metric else columns


def measure_at_once(rows: Sequence[Row], columns: Sequence[Column]) -> None:
    """Compute the further metrics that the columns need, in one call for each result."""
    names = [each.key for each in columns if each.is_metric and each.key not in METRICS]
    for origin in (each for row in rows if row.whole and names for each in row.origins):
        origin.further_metrics(names)
