"""Published results as rows, from published.csv or from a user's file with its columns."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

from fscil_tui.data.source import benchmarks, facts_of
from fscil_tui.errors import InputError
from fscil_tui.report.labels import Label
from fscil_tui.report.rows import PublishedRow
from fscil_tui.report.spreadsheets import CsvLine, read_lines
from fscil_tui.report.table import Note
from fscil_tui.setting import Setting

REQUIRED = ("dataset", "method", "backbone", "source", "s0")
OPTIONAL = ("pretrained", "pre_trained", "venue", "note", "notes", "remark", "setting", "variant")
MAX_ROWS = 1000
SETTINGS: dict[str, dict[str, object]] = {
    "": {},
    "transductive": {"transductive": True},
    "semi-supervised": {"unlabelled": None},
}
PUBLISHED = Path(__file__).with_name("published.csv")

_YES_OR_NO = dict.fromkeys(("true", "yes", "1"), True) | dict.fromkeys(("false", "no", "0"), False)


@cache
def published_rows() -> tuple[PublishedRow, ...]:
    return tuple(read_published(PUBLISHED))


def published_row(dataset: str, name: str | None) -> PublishedRow | None:
    return _rows_by_key().get((dataset, name))


@cache
def _rows_by_key() -> dict[object, PublishedRow]:
    return {row.key: row for row in published_rows()}


def read_published(path: Path) -> list[PublishedRow]:
    lines = read_lines(path, (*REQUIRED, *OPTIONAL), REQUIRED)
    if not 0 < len(lines) <= MAX_ROWS:
        raise InputError(f"{path} has {len(lines):,} rows; it should have 1 to {MAX_ROWS:,}")
    found: dict[tuple[str, str], PublishedRow] = {}
    for line in lines:
        parsed = _parse_row(line, path)
        if found.setdefault((parsed.dataset, parsed.name), parsed) is not parsed:
            raise InputError(
                f"{line.place}: {parsed.dataset} has an earlier row called {parsed.name!r}; "
                "rename or remove one"
            )
    return list(found.values())


def added_rows(files: Sequence[Path]) -> list[PublishedRow]:
    """Read the rows of the files that --rows names."""
    rows: dict[tuple[str, str], PublishedRow] = {}
    for path in dict.fromkeys(path.expanduser() for path in files):
        if not path.exists():
            raise InputError(f"--rows {path}: there is no such file")
        for row in read_published(path):
            if rows.setdefault((row.dataset, row.name), row) is not row:
                raise InputError(f"{path}: an earlier file has {row.name!r} too; rename one")
    return list(rows.values())


def bare(name: str) -> str:
    """Return a name's letters and digits in lower case, so that ResNet-18 matches resnet18."""
    return "".join(filter(str.isalnum, name.casefold()))


def _parse_row(line: CsvLine, path: Path) -> PublishedRow:
    cells = {column: " ".join(text.split()) for column, text in line.cells.items()}
    for column in ("dataset", "method"):
        if not cells[column]:
            raise InputError(f"{line.place}: {column} is blank; every row needs it")
    accuracy = line.accuracy()
    # A test checks our own file. Asking every data set would slow down every command.
    dataset = cells["dataset"]
    if path != PUBLISHED:
        dataset = _checked_dataset(line, dataset, len(accuracy))
    if max(accuracy) <= 1:
        raise InputError(
            f"{line.place}: no accuracy is above 1, so these may be fractions; give percentages, "
            "such as 74.2 for 0.742"
        )
    stated = (cells.get("pretrained") or cells.get("pre_trained", "")).lower()
    if stated and stated not in _YES_OR_NO:
        raise InputError(f"{line.place}: pretrained is {stated!r}; write true, false or nothing")
    if (kind := cells.get("setting", "").lower()) not in SETTINGS:
        known = ", ".join(filter(None, SETTINGS))
        raise InputError(f"{line.place}: setting is {kind!r}; write {known} or nothing")
    notes = Note(cells.get("note") or cells.get("notes", "")), Note(cells.get("remark", ""), False)
    variant = (cells["variant"],) if cells.get("variant") else ()
    return PublishedRow(
        label=Label(cells["method"]),
        method=cells["method"],
        setting=Setting(dataset=dataset, details=variant).replace(**SETTINGS[kind]),
        backbone=cells["backbone"],
        accuracy=tuple(accuracy),
        source=cells["source"] or path.name,
        published_in=cells.get("venue", ""),
        notes=tuple(note for note in notes if note.text),
        pretrained=_YES_OR_NO.get(stated),
    )


def _checked_dataset(line: CsvLine, typed: str, given_sessions: int) -> str:
    """Return our name for the line's data set, and refuse a wrong number of sessions."""
    dataset = dataset_called(typed)
    facts = facts_of(dataset)
    if facts and given_sessions != (sessions := 1 + facts.layout.novel_sessions):
        raise InputError(
            f"{line.place}: it has {given_sessions} sessions, and {dataset} has {sessions}, "
            f"s0 to s{sessions - 1}. Is a cell missing, or a decimal comma not in quotes?"
        )
    return dataset


def dataset_called(typed: str) -> str:
    """Return our name for a benchmark, however papers spell it, or else `typed`."""
    return next((name for name in benchmarks() if bare(typed) in _spellings(name)), typed)


def _spellings(benchmark: str) -> set[str]:
    facts = facts_of(benchmark)
    return set(map(bare, [benchmark, *((facts.title, *facts.other_names) if facts else ())]))
