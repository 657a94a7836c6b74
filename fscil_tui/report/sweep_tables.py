"""A sweep's results: the mean and the standard deviation over each cell's seeds."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict, dataclass
from statistics import fmean, stdev
from typing import Any

from rich.console import Group, RenderableType
from rich.text import Text

from fscil_tui.evaluation.setting import Setting
from fscil_tui.evaluation.stored_identity import setting_of
from fscil_tui.report.latex import to_latex
from fscil_tui.report.markdown import to_markdown
from fscil_tui.report.references import Warn, cell_results
from fscil_tui.report.sizes import Size
from fscil_tui.report.spreadsheets import csv_text
from fscil_tui.report.tables import Entry, Line, Table, ranked
from fscil_tui.report.terminal import terminal_table
from fscil_tui.store.listing import Listing
from fscil_tui.store.records import Result
from fscil_tui.store.store import Store
from fscil_tui.store.sweeps import Cell, Sweep

TEST_ACCURACIES = "These are test accuracies: to choose among cells, sweep with data.hold_out=N."
MEASURES: dict[str, Callable[[Result], float | None]] = {
    "first": lambda result: result.summary.first,
    "mean": lambda result: result.summary.mean,
    "last": lambda result: result.summary.last,
    "harmonic_mean": lambda result: result.harmonic_mean[-1],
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
    setting: Setting | None  # None until one of its runs is done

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

    def entry(self, measure: str) -> Entry:
        spread = self.spread(MEASURES[measure])
        return Entry(spread.mean, spread.deviation) if spread else Entry()

    def notes(self) -> list[str]:
        """What the cell's own values say is not repeated."""
        swept = tuple(f"{key}=" for key in self.cell.values)
        return [note for note in (*self.marks, *self.warnings) if not note.startswith(swept)]

    def as_record(self) -> dict[str, Any]:
        record: dict[str, Any] = {**self.cell.values, "seeds": len(self.results)}
        for measure in MEASURES:
            entry = self.entry(measure)
            record |= {measure: entry.value, f"{measure}_deviation": entry.spread}
        return record | {"marks": self.marks, "warnings": self.warnings, "runs": self.cell.runs}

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
        CellSummary(cell, [run.result(number) for run, number in results], _setting(store, cell))
        for cell, results in cell_results(store, sweep)
    ]


def sweep_tables(store: Store, sweep: Sweep, width: int) -> RenderableType:
    """For the terminal."""
    main, *grids = _tables(sweep, summarise(store, sweep))
    title = Text(f"{sweep.name}: {' '.join(sweep.words)}", "bold")
    blocks: list[RenderableType] = [title, terminal_table(main, width)]
    for grid in grids:
        across = list(sweep.cells[0].values)[1]
        heading = Text(f"\nlast session; across: {across}", "bold")
        blocks += [heading, terminal_table(grid, width, signs=False)]
    notes = (Text(line, "yellow") for line in main.footnotes().lines())
    return Group(*blocks, *notes, Text(" ".join([*main.legend, *main.remarks]), "dim"))


def exported_sweep(store: Store, sweep: Sweep, form: str, size: Size, warn: Warn) -> str:
    """As markdown, latex or csv."""
    summaries = summarise(store, sweep)
    if form == "csv":
        return csv_text([each.as_record() for each in summaries], lambda column: 2)
    tables = _tables(sweep, summaries)
    return to_latex(tables, size, warn) if form == "latex" else to_markdown(tables)


def _tables(sweep: Sweep, summaries: Sequence[CellSummary]) -> list[Table]:
    """A line for each cell. Two swept keys also give a grid of the last session."""
    keys, settings = list(sweep.cells[0].values), {each.setting for each in summaries} - {None}
    columns = [[each.entry(measure) for each in summaries] for measure in MEASURES]
    if len(settings) == 1:  # results on different protocols are not ranked
        columns = list(map(ranked, columns))
    notes = [each.notes() for each in summaries]
    scored = [own for own, each in zip(notes, summaries, strict=True) if each.results]
    shared = [note for own in scored[:1] for note in own if all(note in each for each in scored)]
    lines = []
    for index, each in enumerate(summaries):
        seeds = str(len(each.results)) + ("" if each.whole else f" of {len(each.cell.runs)}")
        words = [*(each.cell.values.values() or sweep.words[:1]), seeds]
        entries = [column[index] for column in columns]
        lines.append(Line(words, entries, notes[index] if each.results else shared))
    subject = " and ".join(sorted(setting.label() for setting in settings if setting)) or "no data"
    on_test = any(not setting.validation for setting in settings if setting)
    main = Table(
        name=sweep.name,
        title=f"{sweep.name}, on {subject}: accuracy (%) in the first session, over all and in the "
        "last, and the last session's harmonic mean",
        word_titles=[*(_short_keys(keys) or ["recipe"]), "seeds"],
        number_titles=[measure.removesuffix("_mean") for measure in MEASURES],
        lines=lines,
        legend=["Mean ± standard deviation over training seeds."],
        remarks=[TEST_ACCURACIES] if keys and on_test else [],
    )
    if len(keys) != 2:
        return [main]
    title = f"{sweep.name}, on {subject}: last session (%), with {keys[1]} across"
    return [main, _grid(main, title)]


def _grid(main: Table, title: str) -> Table:
    last = list(MEASURES).index("last")
    rows: dict[str, list[Line]] = {}
    for line in main.lines:
        rows.setdefault(line.words[0], []).append(line)
    lines = []
    for value, cells in rows.items():
        notes = []
        for note in dict.fromkeys(note for cell in cells for note in cell.notes):
            across = [cell.words[1] for cell in cells if note in cell.notes]
            notes.append(note if len(across) == len(cells) else f"at {', '.join(across)}: {note}")
        lines.append(Line([value], [cell.entries[last] for cell in cells], notes))
    titles = [cell.words[1] for cell in next(iter(rows.values()))]
    name, down = f"{main.name} grid", main.word_titles[:1]
    return Table(name, title, down, titles, lines, main.legend, main.remarks, ranked_in="the table")


def _short_keys(keys: Sequence[str]) -> list[str]:
    """Without their section, where they all share it."""
    sections = {key.partition(".")[0] for key in keys}
    if len(keys) > 1 and len(sections) == 1:
        return [key.partition(".")[2] or key for key in keys]
    return list(keys)


def _setting(store: Store, cell: Cell) -> Setting | None:
    for run in map(store.run, cell.runs):
        listing = Listing.of(run)
        if listing.info and listing.status.state == "done":
            return setting_of(run, listing.info)
    return None
