"""A sweep's results: the mean and the standard deviation over each cell's seeds."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, TypeVar

from rich.console import Group, RenderableType
from rich.text import Text

from fscil_tui.components import suggest
from fscil_tui.data.source import SEED_KEYS
from fscil_tui.errors import InputError
from fscil_tui.evaluation.finding import with_runs_found
from fscil_tui.metrics import MEASURES, json_key
from fscil_tui.report.exports.spreadsheets import to_csv
from fscil_tui.report.formats import Format, TableOptions
from fscil_tui.report.results.row_names import split_label
from fscil_tui.report.results.rows import SAMPLES, Row, pool, varied_data_seeds
from fscil_tui.report.results.same_table import by_table
from fscil_tui.report.results.stored import cell_rows
from fscil_tui.report.tables.latex import to_latex
from fscil_tui.report.tables.markdown import to_markdown
from fscil_tui.report.tables.table import TICK, Entry, Line, Note, Table, ranked, texts
from fscil_tui.report.tables.terminal import terminal_notes, to_terminal
from fscil_tui.store.store import Store
from fscil_tui.store.sweeps import Cell, Sweep

T = TypeVar("T")

PLAIN = TableOptions()
TEST_ACCURACIES = "These are test accuracies: to choose among cells, sweep with data.hold_out=N."
BEST = "◀ best"
COLUMNS = ("first", "mean", "last", "last_harmonic_mean")


@dataclass(frozen=True)
class SweepResults:
    """What a sweep has finished so far, for its tables in every format."""

    sweep: Sweep
    cells: list[tuple[Cell, Row | None]]  # each cell's pooled seeds, once it has any

    @classmethod
    def read(cls, store: Store, sweep: Sweep) -> "SweepResults":
        cells: list[tuple[Cell, Row | None]] = []
        sweep = with_runs_found(store, sweep)
        for cell, rows in cell_rows(store, sweep, sweep.cells):
            are_alike = len(rows) > 1 and not varied_data_seeds(rows)
            if are_alike and rows[0].origins[0].ignores_seed:  # an earlier release made those
                cell, rows = cell.model_copy(update={"runs": [rows[0].name]}), rows[:1]
            cells.append((cell, pool(rows) if rows else None))
        return cls(sweep, cells)

    @cached_property
    def best_on_validation(self) -> Cell | None:
        """By the last session, once all cells are whole. On test images, none is the best."""
        rows = [row for cell, row in self.cells if row and len(_seeds(row)) == len(cell.runs)]
        if len(rows) < max(2, len(self.cells)) or not all(row.setting.validation for row in rows):
            return None
        if len(by_table([seed for row in rows for seed in _seeds(row)])) > 1:
            return None
        return max(zip(rows, self.cells, strict=True), key=lambda each: each[0].last or 0)[1][0]

    def for_terminal(self, width: int, options: TableOptions = PLAIN) -> RenderableType:
        main, *grids = self._tables(options)
        title = f"{self.sweep.name}: {' '.join(self.sweep.words)}"
        if best := self.best_on_validation:
            pairs = zip(self.cells, main.lines, strict=True)
            lines = [replace(line, asides=[BEST * (cell is best)]) for (cell, _), line in pairs]
            legend = [
                *main.legend,
                "The best cell is that of the highest last session, on validation.",
            ]
            main = replace(main, lines=lines, aside_titles=[""], legend=legend)
        blocks: list[RenderableType] = [to_terminal(replace(main, title=title), width)]
        for grid in grids:
            title = f"last session; across: {self._keys[1]}"
            lines = [replace(line, notes=()) for line in grid.lines]  # the main table has them
            blocks += [Text(), to_terminal(replace(grid, title=title, lines=lines), width)]
        return Group(*blocks, *terminal_notes(main, "yellow"))

    def exported(self, form: Format, options: TableOptions) -> str:
        """The text in Markdown, LaTeX or CSV."""
        if form == "csv":
            return to_csv([self._values(cell) | _as_record(cell, row) for cell, row in self.cells])
        tables = self._tables(options)
        return to_latex(tables, options) if form == "latex" else to_markdown(tables)

    def as_json(self) -> list[dict[str, Any]]:
        return [_as_json(cell, row) for cell, row in self.cells]

    @cached_property
    def _keys(self) -> list[str]:
        return _once(key for cell in self.sweep.cells for key in cell.values)

    def _values(self, cell: Cell) -> dict[str, str]:
        """With a blank for a key that belongs to another cell's classifier."""
        return {key: cell.values.get(key, "") for key in self._keys}

    def _tables(self, options: TableOptions) -> list[Table]:
        """A table with a line for each cell. Two swept keys add a grid of the last session."""
        rows = [each for _, row in self.cells for each in _seeds(row)]
        labels = sorted(by_table(rows))
        subject = f"{self.sweep.name}, on {' and '.join(labels) or 'no data'}"
        on_test = any(not row.setting.validation for row in rows)
        main = Table(
            title=options.title(
                f"{subject}: accuracy (%) in the first session, over all and in the last, and the "
                "last session's harmonic mean"
            ),
            word_titles=[*(_short_keys(self._keys) or ["recipe"]), "seeds"],
            number_titles=[MEASURES[key] for key in COLUMNS],
            lines=self._lines(rank=len(labels) == 1),  # different protocols are not ranked
            legend=[f"Mean ± standard deviation over {self._samples()}."],
            hints=[TEST_ACCURACIES] if self._keys and on_test else [],
            name=self.sweep.name,
        )
        names = _new_names(self.sweep, options.labels)
        if any(len(cell.values) != 2 for cell in self.sweep.cells) or len(self._keys) != 2:
            return [self._renamed(_with_ticks(main), names)]
        across = names.get(self._keys[1], self._keys[1])
        grid = _grid(
            self._renamed(main, names), f"{subject}: last session (%), with {across} across"
        )
        return [self._renamed(_with_ticks(main), names), grid]

    def _samples(self) -> str:
        swept = (word.partition("=") for word in self.sweep.words)
        varied = {key.strip() for key, _, values in swept if "," in values} - set(self._keys)
        kinds = [SAMPLES[key] for key in SEED_KEYS if key in varied]
        has_seeds = self.sweep.seeds > 1 or not kinds
        return " and ".join([SAMPLES["seed"], *kinds] if has_seeds else kinds)

    def _renamed(self, table: Table, names: Mapping[str, str]) -> Table:
        """The last column of words, which counts the seeds, stays."""
        *titles, seeds = table.word_titles
        pairs = zip(self._keys or titles, titles, strict=True)
        lines = [
            replace(line, words=[*(names.get(w, w) for w in line.words[:-1]), line.words[-1]])
            for line in table.lines
        ]
        return replace(
            table, word_titles=[*(names.get(k, t) for k, t in pairs), seeds], lines=lines
        )

    def _lines(self, *, rank: bool) -> list[Line]:
        columns = [[_entry(row, key) for _, row in self.cells] for key in COLUMNS]
        columns = list(map(ranked, columns)) if rank else columns
        # A cell without results takes the notes that all others share, so that those need no sign.
        notes = [_notes(cell, row) for cell, row in self.cells if row]
        shared = [note for own in notes[:1] for note in own if all(note in each for each in notes)]
        lines = []
        for (cell, row), entries in zip(self.cells, zip(*columns, strict=True), strict=True):
            done, planned = len(_seeds(row)), len(cell.runs)
            seeds = str(done) if done == planned else f"{done} of {planned}"
            words = [*(self._values(cell).values() or self.sweep.words[:1]), seeds]
            lines.append(Line(words, entries, notes=_notes(cell, row) if row else shared))
        return lines


def check_labels(sweep: Sweep, labels: Sequence[str]) -> None:
    _new_names(sweep, labels)


def _new_names(sweep: Sweep, labels: Sequence[str]) -> dict[str, str]:
    """What --label calls the swept keys and their values."""
    words = (text for cell in sweep.cells for pair in cell.values.items() for text in pair)
    known = _once(words) or sweep.words[:1]
    names = dict(split_label(word, known) for word in labels)
    for old in names.keys() - set(known):
        raise InputError(f"--label: no swept key or value is {old!r}; {suggest(old, known)}")
    return names


def _with_ticks(table: Table) -> Table:
    """A key that is only ever true or false is a switch, and shows as a tick or a blank."""
    columns = [
        [TICK if word.lower() == "true" else "" for word in column]
        if {word.lower() for word in column} == {"true", "false"}
        else column
        for column in zip(*(line.words for line in table.lines), strict=True)
    ]
    words = zip(*columns, strict=True)
    lines = [replace(line, words=own) for line, own in zip(table.lines, words, strict=True)]
    return replace(table, lines=lines)


def _seeds(row: Row | None) -> Sequence[Row]:
    return row.each_seed if row else ()


def _entry(row: Row | None, key: str) -> Entry:
    return Entry.of(row.estimate(key) if row else None)


def _own_notes(row: Row | None) -> tuple[list[Note], list[Note]]:
    """The marks and the warnings of any of its seeds."""
    results = [each.result for each in row.origins] if row else []
    varied = varied_data_seeds(_seeds(row))
    marks = (Note.of(mark) for result in results for mark in result.marks if mark.key not in varied)
    return _once(marks), _once(Note(text) for result in results for text in result.warnings)


def _marks_and_warnings(row: Row | None) -> dict[str, list[str]]:
    return dict(zip(("marks", "warnings"), map(texts, _own_notes(row)), strict=True))


def _notes(cell: Cell, row: Row) -> list[Note]:
    """The marks and warnings, less those that only repeat the cell's own values."""
    return [note for notes in _own_notes(row) for note in notes if note.key not in cell.values]


def _as_record(cell: Cell, row: Row | None) -> dict[str, Any]:
    record: dict[str, Any] = {"seeds": len(_seeds(row))}
    for measure in COLUMNS:
        key, entry = json_key(measure), _entry(row, measure)
        record |= {key: entry.value, f"{key}_deviation": entry.spread}
    return record | _marks_and_warnings(row) | {"runs": cell.runs}


def _as_json(cell: Cell, row: Row | None) -> dict[str, Any]:
    estimates = {json_key(each): row.estimate(each) if row else None for each in COLUMNS}
    return {
        "values": cell.values,
        "runs": cell.runs,
        "finished": len(_seeds(row)),
        "accuracy": [each.accuracy for each in _seeds(row)],
        **{key: each and each.as_json(interval=False) for key, each in estimates.items()},
        **_marks_and_warnings(row),
    }


def _grid(main: Table, title: str) -> Table:
    """The last session, with the first swept key down and the second across."""
    last = COLUMNS.index("last")
    rows: dict[str, list[Line]] = {}
    for line in main.lines:
        rows.setdefault(line.words[0], []).append(line)
    lines = []
    for value, cells in rows.items():
        notes = []
        for note in _once(note for cell in cells for note in cell.notes):
            across = [cell.words[1] for cell in cells if note in cell.notes]
            notes.append(
                note if len(across) == len(cells) else note.of_some(f"at {', '.join(across)}")
            )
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
    """The keys without their section, if they all share it."""
    sections = {key.partition(".")[0] for key in keys}
    if len(keys) > 1 and len(sections) == 1:
        return [key.partition(".")[2] or key for key in keys]
    return list(keys)


def _once(values: Iterable[T]) -> list[T]:
    return list(dict.fromkeys(values))
