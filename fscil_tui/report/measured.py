"""Results that `fscil reproduce` has measured, as a CSV file with a line for each run.

The project's own file lies beside this module, and `compare` shows its rows.
"""

import csv
import io
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from statistics import fmean

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from fscil_tui.errors import InputError
from fscil_tui.files import write_text
from fscil_tui.report.rows import Row, best_epoch_words, published_row
from fscil_tui.report.spreadsheets import inert, plain
from fscil_tui.store.summary import Summary

OURS = Path(__file__).with_name("measured.csv")
FEWEST_SESSION_COLUMNS = 11
_SESSION = re.compile(r"s\d+")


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
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            reader = csv.DictReader(file, skipinitialspace=True)
            reader.fieldnames = list(map(_column_name, reader.fieldnames or []))
            if reader.fieldnames and not {"label", "recipe", "s0"} <= set(reader.fieldnames):
                raise InputError(
                    f"{path} is not a file of measured rows: its first line should name the "
                    "columns label, recipe, seed, s0 and so on, with commas between them"
                )
            return [
                _parsed(line, f"{path}, line {reader.line_num}")
                for line in reader
                if any(line.values())
            ]
    except (UnicodeDecodeError, csv.Error) as error:
        raise InputError(f"{path} is not CSV in UTF-8 ({error})") from None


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
    )


def seeds_words(seeds: Sequence[Measured]) -> str:
    return f"seed {seeds[0].seed}" if len(seeds) == 1 else f"mean of {len(seeds)} seeds"


def _column_name(title: str) -> str:
    """Ours, also if retyped as "Harmonic Mean"; the title of an added column stays as it is."""
    name = "_".join(title.lower().split())
    return name if name in Measured.model_fields or _SESSION.fullmatch(name) else title


def _parsed(line: dict[str, str], place: str) -> Measured:
    if None in line or None in line.values():
        raise InputError(f"{place}: it has another number of cells than the first line")
    sessions = sorted(filter(_SESSION.fullmatch, line), key=lambda key: int(key[1:]))
    accuracy = [line[key].strip() for key in sessions]
    while accuracy and not accuracy[-1]:
        accuracy.pop()
    values = {
        key: plain(text) for key, text in line.items() if key not in sessions and text.strip()
    }
    try:
        return Measured.model_validate(values | {"accuracy": accuracy})
    except ValidationError as error:
        problem = error.errors()[0]
        column = problem["loc"][0] if len(problem["loc"]) == 1 else f"s{problem['loc'][1]}"
        raise InputError(f"{place}: {column}: {problem['msg']}") from None


def _cell(value: object) -> object:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        return round(value, 4)
    return inert(value) if isinstance(value, str) else value
