"""What a result costs: parameters, arithmetic, memory and time. docs/metrics.md defines them."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from fscil_tui.evaluation.intervals import over_seeds
from fscil_tui.report.rows import Origin, Row
from fscil_tui.report.table import Entry, Table


class Cost(NamedTuple):
    title: str
    unit: float


COSTS = {
    "trainable_parameters": Cost("trained (M)", 1e6),
    "parameters": Cost("total (M)", 1e6),
    "flops": Cost("GFLOPs", 1e9),
    "kept_bytes": Cost("kept (kB)", 1e3),
    "training_seconds": Cost("base (s)", 1),
    "session_seconds": Cost("session (ms)", 1e-3),
}
LEGEND = (
    "Parameters are in millions, and GFLOPs are for one test image. Kept is what a classifier "
    "holds between sessions, besides the backbone. The times are for base training, and for "
    "learning one later session."
)


def costs_of(row: Row) -> dict[str, float | None]:
    """Return a row's COSTS as means over its seeds, with None for any that is not recorded."""
    each_seed = list(map(_recorded_costs, row.origins))
    means = {key: over_seeds(each.get(key) for each in each_seed) for key in COSTS}
    costs = {key: mean.mean if mean else None for key, mean in means.items()}
    return {k: v if v is None or k.endswith("seconds") else round(v) for k, v in costs.items()}


def cost_entries(row: Row) -> list[Entry]:
    """Return a row's COSTS as entries, with three significant digits or more."""
    entries = []
    for key, value in costs_of(row).items():
        scaled = (value or 0) / COSTS[key].unit
        digits = sum(0 < scaled < limit for limit in (100, 10, 1, 0.1))
        entries.append(Entry() if value is None else Entry(scaled, digits=digits))
    return entries


def as_cost_table(table: Table, rows: Sequence[Row], subject: str, legend: list[str]) -> Table:
    """Put costs in the place of the accuracies. `table` has a line for each of these rows."""
    lines = [
        replace(line, entries=cost_entries(row), asides=())
        for row, line in zip(rows, table.lines, strict=True)
    ]
    starts = (each.run.provenance().starts for row in rows for each in row.origins)
    devices = dict.fromkeys(f"{s.device_name} ({s.precision})" for each in starts for s in each)
    return replace(
        table,
        title=f"{subject}: costs",
        name=f"{subject} costs",
        number_titles=[cost.title for cost in COSTS.values()],
        aside_titles=(),
        lines=lines,
        legend=[*legend, LEGEND],
        remarks=[f"Run on {', '.join(devices)}."] if devices else [],
        sessions=0,
    )


def _recorded_costs(origin: Origin) -> dict[str, float | None]:
    model, result = origin.run.provenance().costs, origin.result
    of_sessions = {"kept_bytes": result.kept_bytes, "session_seconds": result.session_seconds}
    return (model.model_dump() if model else {}) | of_sessions
