"""Results that `fscil reproduce` has measured, as a CSV file with a line for each run.

The project's own file lies beside this module, and `compare` shows its rows.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from fscil_tui.errors import InputError, first_problem
from fscil_tui.files import output_file, write_output
from fscil_tui.migration import records as migration
from fscil_tui.report.labels import Label
from fscil_tui.report.published.papers import published_row, published_rows
from fscil_tui.report.rows import Row, SeedRow, best_epoch_note, pool
from fscil_tui.report.spreadsheets import CsvLine, read_lines, to_csv
from fscil_tui.report.table import Note

OURS = Path(__file__).with_name("measured.csv")
FEWEST_SESSION_COLUMNS = 11
REQUIRED = ("label", "recipe", "seed", "dataset", "s0")
PERCENTAGES = ("base", "novel", "harmonic_mean", "novel_only", "best_epoch_last")


class Measured(BaseModel):
    """A line of the file, as `fscil reproduce --help` describes it, with any added columns."""

    model_config = ConfigDict(extra="allow", allow_inf_nan=False, str_strip_whitespace=True)

    label: str
    recipe: str
    overrides: str = ""
    seed: int
    dataset: str
    backbone: str = ""
    pretrained: bool = False
    published_as: str = ""
    accuracy: list[float] = Field(min_length=1)  # the columns s0, s1, ...
    base: float | None = None
    novel: float | None = None
    harmonic_mean: float | None = None
    novel_only: float | None = None
    marks: str = ""
    best_epoch: int | None = None
    best_epoch_last: float | None = None
    hardware: str = ""
    versions: str = ""
    command: str = ""
    date: str = ""
    settings: str = ""
    inputs: str = ""
    setting: str = ""  # as JSON; `dataset` is its label

    def notes(self) -> list[str]:
        notes = [self.marks] if self.marks else []
        if self.best_epoch is not None and self.best_epoch_last is not None:
            notes.append(best_epoch_note(self.best_epoch, self.best_epoch_last, self.accuracy[-1]))
        return notes

    def as_row(self) -> SeedRow:
        paper = published_row(self.dataset, self.published_as)
        return SeedRow(
            label=Label(self.label, tail="fscil-tui"),
            setting=migration.measured_setting(self.dataset, self.setting),
            backbone=self.backbone,
            accuracy=tuple(self.accuracy),
            source="fscil-tui",
            notes=tuple(map(Note, self.notes())),
            pretrained=self.pretrained,
            reference=paper if paper and len(paper.accuracy) == len(self.accuracy) else None,
            harmonic_mean=self.harmonic_mean,
            novel_only=self.novel_only,
            training_seed=self.seed,
        )


def read_measured(path: Path) -> list[Measured]:
    """Read a CSV file of reproduced results. A missing file gives none."""
    if not path.exists():
        return []
    # Merging rewrites the file, and would lose a title above the columns.
    lines = read_lines(path, Measured.model_fields, REQUIRED, skip_titles=False)
    return list(map(_parse_row, lines))


def merge_measured(path: Path, lines: Iterable[Measured]) -> None:
    """Add lines to the file. Each replaces the one of the same recipe, overrides and seed.

    The columns that a user has added stay, also on a line that is replaced.
    """
    merged = {(each.recipe, each.overrides, each.seed): each for each in read_measured(path)}
    for line in lines:
        earlier = merged.get(key := (line.recipe, line.overrides, line.seed))
        merged[key] = line.model_copy(update=earlier.model_extra if earlier else None)
    # Unrounded, or a table would round twice and differ from the run's in the last digit.
    text = to_csv(_csv_records(list(merged.values())), decimals=None)
    write_output(output_file(path, is_ours=True), text.encode())  # it was just read as ours


def seeds_together(lines: Iterable[Measured]) -> list[list[Measured]]:
    """Group the lines by experiment."""
    groups: dict[object, list[Measured]] = defaultdict(list)
    for each in lines:
        key = (each.recipe, each.overrides, each.settings, each.inputs, len(each.accuracy))
        groups[key].append(each)
    return list(groups.values())


def measured_row(seeds: Sequence[Measured]) -> Row:
    """Pool one experiment's lines."""
    row = pool([each.as_row() for each in seeds])
    return replace(row, source=f"fscil-tui, {seeds_text(seeds)}")


def bundled_rows() -> list[Row]:
    """Return the published rows, then a row for each experiment that the project has measured."""
    return [*published_rows(), *map(measured_row, seeds_together(read_measured(OURS)))]


def seeds_text(seeds: Sequence[Measured]) -> str:
    """Return 'seed N' for one measurement, or 'mean of N seeds' for several."""
    return f"seed {seeds[0].seed}" if len(seeds) == 1 else f"mean of {len(seeds)} seeds"


def _parse_row(line: CsvLine) -> Measured:
    values: dict[str, object] = {
        column: line.percent(column, text) if column in PERCENTAGES else text
        for column, text in line.cells.items()
        if text or column not in Measured.model_fields
    }
    try:
        return Measured.model_validate(values | {"accuracy": line.accuracy()})
    except ValidationError as error:
        raise InputError(f"{line.place}: {first_problem(error)}") from None


def _csv_records(lines: Sequence[Measured]) -> list[dict[str, object]]:
    sessions = max([FEWEST_SESSION_COLUMNS, *(len(each.accuracy) for each in lines)])
    columns = list(Measured.model_fields)
    place = columns.index("accuracy")
    columns[place : place + 1] = (f"s{session}" for session in range(sessions))
    columns += dict.fromkeys(key for each in lines for key in each.model_extra or {})
    records = []
    for each in lines:
        values = each.model_dump(exclude={"accuracy"})
        values |= {f"s{session}": accuracy for session, accuracy in enumerate(each.accuracy)}
        records.append(dict.fromkeys(columns) | values)
    return records
