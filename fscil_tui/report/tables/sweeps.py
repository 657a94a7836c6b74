"""A sweep's results: the mean and the standard deviation over each cell's seeds."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, TypeVar

from rich.console import Group, RenderableType
from rich.text import Text

from fscil_tui.components import suggest
from fscil_tui.errors import InputError
from fscil_tui.evaluation.finding import with_runs_found
from fscil_tui.evaluation.intervals import Estimate, over_seeds
from fscil_tui.metrics import json_key
from fscil_tui.report.formats import Format, TableOptions
from fscil_tui.report.results.columns import Column, measure_at_once
from fscil_tui.report.results.comparison import Comparison, spread_legend
from fscil_tui.report.results.pooling import pooled_seeds
from fscil_tui.report.results.renaming import split_label
from fscil_tui.report.results.same_table import by_table
from fscil_tui.report.results.stored import cell_rows
from fscil_tui.report.rows import Row, SeedRow, varied_data_seeds
from fscil_tui.report.spreadsheets import to_csv
from fscil_tui.report.table import Entry, Line, Note, Table, notes_at, texts
from fscil_tui.report.tables.ablations import ticks
from fscil_tui.report.tables.latex import to_latex
from fscil_tui.report.tables.markdown import to_markdown
from fscil_tui.report.tables.terminal import terminal_notes, to_terminal
from fscil_tui.setting import Setting
from fscil_tui.store.store import Store
from fscil_tui.store.sweeps import Cell, Sweep

T = TypeVar("T")

PLAIN = TableOptions()
TEST_ACCURACIES = "These are test accuracies: to choose among cells, sweep with data.hold_out=N."
BEST = "◀ best"
MEASURES = ("first", "mean", "last", "last_harmonic_mean")  # in JSON and CSV
USUAL_COLUMNS = tuple(map(Column, ("first", "mean", "last", "harmonic_mean")))


@dataclass(frozen=True)
class SweepResults:
    """What a sweep has finished so far."""

    sweep: Sweep
    cells: list[tuple[Cell, Row | None]]  # each cell's pooled seeds, once it has any
    finished: list[int]  # how many of each cell's runs have their result
    columns: Sequence[Column] = USUAL_COLUMNS

    @classmethod
    def read(cls, store: Store, sweep: Sweep, columns: Sequence[Column] = ()) -> "SweepResults":
        sweep = with_runs_found(store, sweep)
        found = list(cell_rows(store, sweep, sweep.cells))
        cells = [(cell, pooled_seeds(rows) if rows else None) for cell, rows in found]
        measure_at_once([row for _, row in cells if row], columns)
        return cls(sweep, cells, [len(rows) for _, rows in found], columns or USUAL_COLUMNS)

    @cached_property
    def best_on_validation(self) -> Cell | None:
        """The cell with the best last session, once all have finished; None on test images."""
        pairs = zip(self.cells, self.finished, strict=True)
        rows = [row for (cell, row), done in pairs if row and done == len(cell.runs)]
        if len(rows) < max(2, len(self.cells)) or not all(row.setting.validation for row in rows):
            return None
        if len(by_table([seed for row in rows for seed in _seed_rows(row)])) > 1:
            return None
        return max(zip(rows, self.cells, strict=True), key=lambda each: each[0].last or 0)[1][0]

    def for_terminal(self, width: int, options: TableOptions = PLAIN) -> RenderableType:
        main, *grids = self.terminal_tables(options)
        blocks: list[RenderableType] = [to_terminal(main, width)]
        for grid in grids:
            blocks += [Text(), to_terminal(grid, width)]
        return Group(*blocks, *terminal_notes(main, "yellow"))

    def terminal_tables(self, options: TableOptions = PLAIN) -> list[Table]:
        """Return the table with its best cell marked, and then any grid."""
        main, *grids = self._tables(options)
        if best := self.best_on_validation:
            pairs = zip(self.cells, main.lines, strict=True)
            lines = [replace(line, asides=[BEST * (cell is best)]) for (cell, _), line in pairs]
            meaning = "The best cell is that of the highest last session, on validation."
            main = replace(main, lines=lines, aside_titles=[""], legend=[*main.legend, meaning])
        tables = [replace(main, title=f"{self.sweep.name}: {' '.join(self.sweep.words)}")]
        for grid in grids:
            title = f"last session; across: {self._swept_keys[1]}"
            lines = [replace(line, notes=()) for line in grid.lines]  # the main table has them
            tables.append(replace(grid, title=title, lines=lines))
        return tables

    def grid_places(self) -> list[list[int]]:
        """Return the indices in `cells` of each row of the grid."""
        rows: dict[str, list[int]] = {}
        for place, (cell, _) in enumerate(self.cells):
            rows.setdefault(cell.values[self._swept_keys[0]], []).append(place)
        return list(rows.values())

    def exported(self, form: Format, options: TableOptions) -> str:
        if form == "csv":
            return to_csv([self._values(cell) | _as_record(cell, row) for cell, row in self.cells])
        tables = self._tables(options)
        return to_latex(tables, options) if form == "latex" else to_markdown(tables)

    def as_json(self) -> list[dict[str, Any]]:
        return [_as_json(*cell, done) for cell, done in zip(self.cells, self.finished, strict=True)]

    @cached_property
    def _swept_keys(self) -> list[str]:
        return _distinct(key for cell in self.sweep.cells for key in cell.values)

    def _values(self, cell: Cell) -> dict[str, str]:
        """Return the cell's swept values, blank for a key of another cell's classifier."""
        return {key: cell.values.get(key, "") for key in self._swept_keys}

    def _tables(self, options: TableOptions) -> list[Table]:
        """Lay out a line for each cell. Two swept keys add a grid of the last session."""
        rows = [row for _, row in self.cells if row]
        labels = sorted(by_table([each for row in rows for each in row.each_seed]))
        subject = f"{self.sweep.name}, on {' and '.join(labels) or 'no data'}"
        on_test = any(not row.setting.validation for row in rows)
        comparison = Comparison(Setting(), rows, columns=self.columns)
        main = Table(
            title=options.title(f"{subject}: {comparison.measure}"),
            word_titles=[*(_short_keys(self._swept_keys) or ["recipe"]), "seeds"],
            number_titles=comparison.number_titles(),
            lines=self._lines(comparison, rank=len(labels) == 1),  # other protocols are not ranked
            legend=comparison.legend(),
            hints=[TEST_ACCURACIES] if self._swept_keys and on_test else [],
            name=self.sweep.name,
        )
        names = _new_names(self.sweep, options.labels)
        is_square = all(len(cell.values) == len(self._swept_keys) == 2 for cell in self.sweep.cells)
        if not (is_square and Column("last") in self.columns):
            return [self._renamed(_with_ticks(main), names)]
        across = names.get(self._swept_keys[1], self._swept_keys[1])
        title = f"{subject}: last session (%), with {across} across"
        grid = _grid(self._renamed(main, names), self.columns.index(Column("last")), title)
        grid = replace(grid, legend=spread_legend(rows, "± is"))
        return [self._renamed(_with_ticks(main), names), grid]

    def _renamed(self, table: Table, names: Mapping[str, str]) -> Table:
        """Apply --label to the swept keys and values, but not to the column of seed counts."""
        *titles, seeds = table.word_titles
        titles = [names.get(k, t) for k, t in zip(self._swept_keys or titles, titles, strict=True)]
        lines = [
            replace(line, words=[*(names.get(w, w) for w in line.words[:-1]), line.words[-1]])
            for line in table.lines
        ]
        return replace(table, word_titles=[*titles, seeds], lines=lines)

    def _lines(self, comparison: Comparison, *, rank: bool) -> list[Line]:
        """Return the lines with `compare`'s entries and notes, less those on the swept values."""
        own = zip(comparison.entries(rank=rank), comparison.notes(), strict=True)
        cells = [cell for cell, row in self.cells if row]
        found = [
            (entries, [note for note in notes if note.key not in cell.values])
            for cell, (entries, notes) in zip(cells, own, strict=True)
        ]
        # A cell without results takes the notes that all others share, so that those need no sign.
        shared = [n for _, first in found[:1] for n in first if all(n in each for _, each in found)]
        lines, remaining = [], iter(found)
        for (cell, row), done in zip(self.cells, self.finished, strict=True):
            entries, notes = next(remaining) if row else ([Entry()] * len(self.columns), shared)
            is_whole = done == len(cell.runs)
            seeds = str(len(_seed_rows(row))) if is_whole else f"{done} of {len(cell.runs)}"
            words = [*(self._values(cell).values() or self.sweep.words[:1]), seeds]
            lines.append(Line(words, entries, notes=notes))
        return lines


def check_labels(sweep: Sweep, labels: Sequence[str]) -> None:
    _new_names(sweep, labels)


def _new_names(sweep: Sweep, labels: Sequence[str]) -> dict[str, str]:
    """Parse --label into new names for the swept keys and their values."""
    swept = (text for cell in sweep.cells for pair in cell.values.items() for text in pair)
    known = _distinct(swept) or sweep.words[:1]
    names = dict(split_label(label, known) for label in labels)
    for old in names.keys() - set(known):
        raise InputError(f"--label: no swept key or value is {old!r}; {suggest(old, known)}")
    return names


def _with_ticks(table: Table) -> Table:
    """Show each key that is only ever true or false as a tick or a blank."""
    own = zip(*(line.words for line in table.lines), strict=True)
    columns = [ticks(c)[0] if {*map(str.lower, c)} == {"true", "false"} else c for c in own]
    words = zip(*columns, strict=True)
    lines = [replace(line, words=own) for line, own in zip(table.lines, words, strict=True)]
    return replace(table, lines=lines)


def _seed_rows(row: Row | None) -> Sequence[SeedRow]:
    return row.each_seed if row else ()


def _over_runs(row: Row | None, measure: str) -> Estimate | None:
    """Estimate a measure over runs and never over draws, as JSON and CSV give it."""
    return over_seeds(getattr(each, measure) for each in _seed_rows(row))


def _marks_and_warnings(row: Row | None) -> dict[str, list[str]]:
    results = [each.result for each in row.origins] if row else []
    varied = varied_data_seeds(_seed_rows(row))
    marks = (Note.of(mark) for result in results for mark in result.marks if mark.key not in varied)
    warnings = (text for result in results for text in result.warnings)
    return {"marks": texts(_distinct(marks)), "warnings": _distinct(warnings)}


def _as_record(cell: Cell, row: Row | None) -> dict[str, Any]:
    record: dict[str, Any] = {"seeds": len(_seed_rows(row))}
    for measure in MEASURES:
        key, entry = json_key(measure), Entry.of(_over_runs(row, measure))
        record |= {key: entry.value, f"{key}_deviation": entry.spread}
    return record | _marks_and_warnings(row) | {"runs": cell.runs, "draws": cell.protocol.draws}


def _as_json(cell: Cell, row: Row | None, finished: int) -> dict[str, Any]:
    estimates = {json_key(each): _over_runs(row, each) for each in MEASURES}
    return {
        "values": cell.values,
        "runs": cell.runs,
        "finished": finished,
        "draws": cell.protocol.draws,
        "accuracy": [each.accuracy for each in _seed_rows(row)],
        **{key: each and each.as_json(interval=False) for key, each in estimates.items()},
        **_marks_and_warnings(row),
    }


def _grid(main: Table, last: int, title: str) -> Table:
    """Lay out the last session, with the first swept key down and the second across."""
    rows: dict[str, list[Line]] = {}
    for line in main.lines:
        rows.setdefault(line.words[0], []).append(line)
    lines = []
    for value, cells in rows.items():
        notes = notes_at([(cell.words[1], cell.notes) for cell in cells])
        lines.append(Line([value], [cell.entries[last] for cell in cells], notes=notes))
    return replace(
        main,
        title=title,
        word_titles=main.word_titles[:1],
        number_titles=[cell.words[1] for cell in next(iter(rows.values()))],
        lines=lines,
        name=f"{main.name} grid",
        ranked_in="the table",
    )


def _short_keys(keys: Sequence[str]) -> list[str]:
    """Drop the section from several keys, if they all share it."""
    sections = {key.partition(".")[0] for key in keys}
    if len(keys) > 1 and len(sections) == 1:
        return [key.partition(".")[2] or key for key in keys]
    return list(keys)


def _distinct(values: Iterable[T]) -> list[T]:
    return list(dict.fromkeys(values))
