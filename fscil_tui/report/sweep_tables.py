"""A sweep's results: the mean and the standard deviation over each cell's seeds."""

from collections.abc import Callable, Iterable
from dataclasses import asdict, dataclass
from statistics import fmean, stdev
from typing import Any

from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from fscil_tui.evaluation.setting import Setting
from fscil_tui.evaluation.stored_identity import cell_result
from fscil_tui.report.summaries import footnotes, plain_table
from fscil_tui.store.listing import Listing
from fscil_tui.store.records import Result
from fscil_tui.store.store import Store
from fscil_tui.store.sweeps import Cell, Sweep

MEASURES: dict[str, Callable[[Result], float | None]] = {
    "first": lambda result: result.summary.first,
    "mean": lambda result: result.summary.mean,
    "last": lambda result: result.summary.last,
    "harmonic_mean": lambda result: result.harmonic_mean[-1] or 0.0,
}


@dataclass(frozen=True)
class Spread:
    mean: float
    deviation: float | None  # the sample's standard deviation; one seed has none

    @classmethod
    def of(cls, each_seed: Iterable[float | None]) -> "Spread | None":
        if not (values := [value for value in each_seed if value is not None]):
            return None
        return cls(fmean(values), stdev(values) if len(values) > 1 else None)

    def __str__(self) -> str:
        return f"{self.mean:.2f}" + ("" if self.deviation is None else f" ± {self.deviation:.2f}")


@dataclass(frozen=True)
class CellSummary:
    cell: Cell
    results: list[Result]

    @property
    def whole(self) -> bool:
        return len(self.results) == len(self.cell.runs)

    def spread(self, measure: Callable[[Result], float | None]) -> Spread | None:
        return Spread.of(map(measure, self.results))

    @property
    def marks(self) -> list[str]:
        return list(dict.fromkeys(mark for result in self.results for mark in result.marks))

    @property
    def warnings(self) -> list[str]:
        return list(dict.fromkeys(text for result in self.results for text in result.warnings))

    def text(self, measure: str) -> str:
        return str(self.spread(MEASURES[measure]) or "")

    def as_json(self) -> dict[str, Any]:
        spreads = {name: self.spread(measure) for name, measure in MEASURES.items()}
        return {
            "values": self.cell.values,
            "runs": self.cell.runs,
            "finished": len(self.results),
            "accuracy": [result.accuracy for result in self.results],
            **{name: asdict(each) if each else None for name, each in spreads.items()},
            "marks": self.marks,
            "warnings": self.warnings,
        }


def summarise(store: Store, sweep: Sweep) -> list[CellSummary]:
    return [
        CellSummary(cell, [r for run in map(store.run, cell.runs) if (r := cell_result(cell, run))])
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
    signs, notes = _notes(summaries)
    if any(signs):
        table.add_column("marks")
    for each, sign in zip(summaries, signs, strict=True):
        seeds = str(len(each.results)) + ("" if each.whole else f" of {len(each.cell.runs)}")
        cells = [*each.cell.values.values(), seeds, *map(each.text, MEASURES)]
        table.add_row(*map(Text, [*cells, sign] if any(signs) else cells))
    blocks: list[RenderableType] = [Text(f"{sweep.name}: {' '.join(sweep.words)}", "bold"), table]
    if len(keys) == 2:
        blocks += [Text(f"\nlast session; across: {keys[1]}", "bold"), _grid(summaries, *keys)]
    note = "Mean ± standard deviation over training seeds."
    if keys and not all(_is_validation(store, cell) for cell in sweep.cells):
        note += " These are test accuracies: to choose among cells, sweep with data.hold_out=N."
    return Group(*blocks, *notes, Text(note, "dim"))


def _notes(summaries: list[CellSummary]) -> tuple[list[str], list[Text]]:
    """What all cells share is said once, and what a cell's own values say is not repeated."""
    marks = [[*each.marks, *each.warnings] for each in summaries]
    scored = [own for own, each in zip(marks, summaries, strict=True) if each.results]
    shared = [mark for mark in scored[0] if all(mark in own for own in scored)] if scored else []
    swept = tuple(f"{key}=" for key in summaries[0].cell.values)
    signs, notes = footnotes(
        [[m for m in own if m not in shared and not m.startswith(swept)] for own in marks]
    )
    if shared:
        notes.insert(0, Text(f"note: {'; '.join(shared)}", "yellow"))
    return signs, notes


def _is_validation(store: Store, cell: Cell) -> bool:
    info = Listing.of(store.run(cell.runs[0])).info
    return info is not None and Setting.of_run(info).validation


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
