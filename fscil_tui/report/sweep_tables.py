"""A sweep's results: the mean and the standard deviation over each cell's seeds."""

from collections.abc import Callable
from dataclasses import asdict, dataclass
from statistics import fmean, stdev
from typing import Any

from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from fscil_tui.data.validation import VALIDATION
from fscil_tui.report.summaries import plain_table
from fscil_tui.store.listing import Listing
from fscil_tui.store.records import Result
from fscil_tui.store.store import Store
from fscil_tui.store.sweeps import Cell, Sweep

MEASURES: dict[str, Callable[[Result], float]] = {
    "first": lambda result: result.accuracy[0],
    "mean": lambda result: fmean(result.accuracy),
    "last": lambda result: result.accuracy[-1],
    "harmonic_mean": lambda result: result.harmonic_mean[-1] or 0.0,
}


@dataclass(frozen=True)
class Spread:
    mean: float
    deviation: float | None  # of the sample; one seed has none

    def __str__(self) -> str:
        return f"{self.mean:.2f}" + ("" if self.deviation is None else f" ± {self.deviation:.2f}")


@dataclass(frozen=True)
class CellSummary:
    cell: Cell
    results: list[Result]

    @property
    def whole(self) -> bool:
        return len(self.results) == len(self.cell.runs)

    def spread(self, measure: Callable[[Result], float]) -> Spread | None:
        values = list(map(measure, self.results))
        return Spread(fmean(values), stdev(values) if values[1:] else None) if values else None

    def text(self, measure: str) -> str:
        return str(self.spread(MEASURES[measure]) or "")

    def as_json(self) -> dict[str, Any]:
        spreads = {name: self.spread(measure) for name, measure in MEASURES.items()}
        return {
            "values": self.cell.values,
            "runs": self.cell.runs,
            "finished": len(self.results),
            "accuracy": [result.accuracy for result in self.results],
            **{name: spread and asdict(spread) for name, spread in spreads.items()},
        }


def summarise(store: Store, sweep: Sweep) -> list[CellSummary]:
    return [
        CellSummary(cell, [r for run in map(store.run, cell.runs) if (r := cell.result_in(run))])
        for cell in sweep.cells
    ]


def sweep_tables(store: Store, sweep: Sweep) -> RenderableType:
    summaries = summarise(store, sweep)
    keys = list(sweep.cells[0].values)
    table = plain_table()
    for key in keys:  # the words that tell it from the others; the title has it whole
        words = key.split(".")
        own = [w for w in words if not any(w in other.split(".") for other in keys if other != key)]
        table.add_column(Text("\n".join(own[-2:] or words)), overflow="fold", min_width=8)
    for title in ("seeds", *MEASURES):
        table.add_column(title.removesuffix("_mean"), justify="right")
    for each in summaries:
        seeds = str(len(each.results)) + ("" if each.whole else f" of {len(each.cell.runs)}")
        table.add_row(*map(Text, each.cell.values.values()), seeds, *map(each.text, MEASURES))
    blocks: list[RenderableType] = [Text(f"{sweep.name}: {' '.join(sweep.words)}", "bold"), table]
    if len(keys) == 2:
        blocks += [Text(f"\nlast session; across: {keys[1]}", "bold"), _grid(summaries, *keys)]
    note = "Mean ± standard deviation over training seeds."
    if keys and not all(_is_validation(store, cell) for cell in sweep.cells):
        note += " These are test figures: to choose among cells, sweep with data.hold_out=N."
    return Group(*blocks, Text(note, "dim"))


def _is_validation(store: Store, cell: Cell) -> bool:
    info = Listing.of(store.run(cell.runs[0])).info
    return info is not None and info.dataset.endswith(VALIDATION)


def _grid(summaries: list[CellSummary], down: str, across: str) -> Table:
    lines: dict[str, dict[str, str]] = {}
    for each in summaries:
        lines.setdefault(each.cell.values[down], {})[each.cell.values[across]] = each.text("last")
    table = plain_table()
    table.add_column(Text(down), overflow="fold")
    for value in next(iter(lines.values())):
        table.add_column(Text(value), justify="right")
    for value, cells in lines.items():
        table.add_row(Text(value), *cells.values())
    return table
