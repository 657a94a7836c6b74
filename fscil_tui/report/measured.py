"""Results that `fscil reproduce` has measured, as a CSV file with a line for each run.

The project's own file lies beside this module, and `compare` shows its rows.
"""

import csv
import io
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from statistics import fmean

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from fscil_tui.errors import InputError
from fscil_tui.files import write_text
from fscil_tui.report.rows import Row, Spreads, best_epoch_words, published_row
from fscil_tui.report.spreadsheets import Line, inert, read_lines
from fscil_tui.store.summary import Summary

OURS = Path(__file__).with_name("measured.csv")
FEWEST_SESSION_COLUMNS = 11
REQUIRED = ("label", "recipe", "seed", "dataset", "s0")
PERCENTAGES = ("base", "novel", "harmonic_mean", "novel_only", "best_epoch_last")


class Measured(BaseModel):
    """docs/reproduce.md describes the columns. Those that a user has added are kept."""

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

    @property
    def summary(self) -> Summary:
        return Summary.of(self.accuracy)

    def notes(self) -> list[str]:
        notes = [self.marks] if self.marks else []
        if self.best_epoch is not None and self.best_epoch_last is not None:
            notes.append(best_epoch_words(self.best_epoch, self.best_epoch_last, self.accuracy[-1]))
        return notes


def read_measured(path: Path) -> list[Measured]:
    """A file that does not exist has no lines."""
    if not path.exists():
        return []
    # Merging rewrites the file, and would lose a title above the columns.
    lines = read_lines(path, Measured.model_fields, REQUIRED, skip_titles=False)
    return list(map(_parsed, lines))


def merge_measured(path: Path, lines: Iterable[Measured]) -> None:
    """A line replaces the one of its recipe, overrides and seed, and leaves the others."""
    merged = {(e.recipe, e.overrides, e.seed): e for e in [*read_measured(path), *lines]}
    path.parent.mkdir(parents=True, exist_ok=True)
    write_text(path, csv_text(list(merged.values())))


def csv_text(lines: Sequence[Measured]) -> str:
    sessions = max([FEWEST_SESSION_COLUMNS, *(len(each.accuracy) for each in lines)])
    columns = list(Measured.model_fields)
    place = columns.index("accuracy")
    columns[place : place + 1] = (f"s{session}" for session in range(sessions))
    columns += dict.fromkeys(key for each in lines for key in each.model_extra or {})
    output = io.StringIO()
    writer = csv.DictWriter(output, columns, lineterminator="\n")
    writer.writeheader()
    for each in lines:
        values = each.model_dump(exclude={"accuracy"})
        values |= {f"s{session}": accuracy for session, accuracy in enumerate(each.accuracy)}
        writer.writerow({key: _cell(value) for key, value in values.items()})
    return output.getvalue()


def seeds_together(lines: Iterable[Measured]) -> list[list[Measured]]:
    """The lines of each experiment."""
    groups: dict[object, list[Measured]] = defaultdict(list)
    for each in lines:
        groups[each.recipe, each.overrides, each.settings, each.inputs, len(each.accuracy)].append(
            each
        )
    return list(groups.values())


def reproduced_rows() -> list[Row]:
    """The project's own, each as the mean over its seeds."""
    return list(map(_row, seeds_together(read_measured(OURS))))


def _row(seeds: list[Measured]) -> Row:
    first = seeds[0]
    accuracy = tuple(map(fmean, zip(*(each.accuracy for each in seeds), strict=True)))
    paper = published_row(first.dataset, first.published_as)
    return Row(
        name=f"{first.label} (ours)",
        dataset=first.dataset,
        backbone=first.backbone,
        accuracy=accuracy,
        source=f"fscil-tui, {seeds_words(seeds)}",
        notes=tuple(dict.fromkeys(note for each in seeds for note in each.notes())),
        reference=paper if paper and len(paper.accuracy) == len(accuracy) else None,
        pretrained=first.pretrained,
        reproduced=True,
        deviations=Spreads.over_seeds([each.accuracy for each in seeds]),
    )


def seeds_words(seeds: Sequence[Measured]) -> str:
    return f"seed {seeds[0].seed}" if len(seeds) == 1 else f"mean of {len(seeds)} seeds"


def _parsed(line: Line) -> Measured:
    values: dict[str, object] = {
        column: line.percent(column, text) if column in PERCENTAGES else text
        for column, text in line.cells.items()
        if text
    }
    try:
        return Measured.model_validate(values | {"accuracy": line.accuracy()})
    except ValidationError as error:
        problem = error.errors()[0]
        raise InputError(f"{line.place}: {problem['loc'][0]}: {problem['msg']}") from None


def _cell(value: object) -> object:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        return round(value, 4)
    return inert(value) if isinstance(value, str) else value
