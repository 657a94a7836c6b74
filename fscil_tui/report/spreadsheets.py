"""CSV files as spreadsheets save and read them."""

import csv
import io
import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from fscil_tui.errors import InputError

MAX_BYTES = 16 * 2**20
MOST_TITLE_LINES = 20
DELIMITERS = ",;\t"

_FORMULA = ("=", "+", "-", "@")  # spreadsheets run a cell that starts like this
_NUMBER = re.compile(r"[-+]?\d*\.?\d+([eE][-+]?\d+)?")
_SESSION = re.compile(r"s(?:ession)?_?(\d{1,4})")
_PERCENT = re.compile(r"\+?(\d+(?:[.,]\d*)?|[.,]\d+)([eE][-+]?\d+)?\s*%?")


def inert(text: str) -> str:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    is_formula = text.startswith(_FORMULA) and not _NUMBER.fullmatch(text)
    return f"'{text}" if is_formula else text


def _unescape_formula(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and cell[1:].startswith(_FORMULA) else cell


def to_csv(
    records: Sequence[Mapping[str, object]],
    decimals: Callable[[str], int] | None = lambda column: 2,
) -> str:
    """Write records that all have the same keys. Without `decimals`, numbers stay as they are."""

    def cell(column: str, value: object) -> object:
        if isinstance(value, bool):
            return str(value).lower()
        if isinstance(value, float) and decimals:
            return f"{value:z.{decimals(column)}f}"
        if isinstance(value, list):
            value = "; ".join(value)
        return inert(value) if isinstance(value, str) else value

    output = io.StringIO()
    writer = csv.writer(output, lineterminator="\n")
    writer.writerows([map(inert, record) for record in records[:1]])
    writer.writerows([cell(*each) for each in record.items()] for record in records)
    return output.getvalue()


def csv_line(texts: Sequence[str]) -> str:
    """Format one CSV line, without its line ending."""
    csv.writer(output := io.StringIO(), lineterminator="\n").writerow(map(inert, texts))
    return output.getvalue().removesuffix("\n")


@dataclass(frozen=True)
class CsvLine:
    """A line of a file of results, as text."""

    place: str  # its file and number, for messages
    cells: dict[str, str]  # by column, apart from the sessions
    sessions: list[str]  # the columns s0, s1, ...

    def accuracy(self) -> list[float]:
        """Parse the sessions as numbers, leaving out the blank ones at the end."""
        texts = list(self.sessions)
        while len(texts) > 1 and not texts[-1]:
            texts.pop()
        return [self.percent(f"s{session}", text) for session, text in enumerate(texts)]

    def percent(self, column: str, text: str) -> float:
        """Parse an accuracy. No accuracy reaches a thousand, so a comma is a decimal mark."""
        if not text:
            raise InputError(f"{self.place}: {column} is blank; only sessions at the end may be")
        found = _PERCENT.fullmatch(text)
        value = float(found[1].replace(",", ".") + (found[2] or "")) if found else None
        if value is None or value > 100:
            raise InputError(
                f"{self.place}: {column} is {text!r}, which is not an accuracy from 0 to 100; "
                "write it like 74.20 or 74,20"
            )
        return value


def read_lines(
    path: Path, known: Collection[str], required: Sequence[str], *, skip_titles: bool = True
) -> list[CsvLine]:
    """Read the lines under the header, which is the first line with the `required` columns.

    `known` columns may be retyped, like "Harmonic Mean". Other columns keep their titles.
    """
    text = _read_csv_text(path)
    if not text.strip():
        return []
    try:
        delimiter, start = _find_header(path, text, known, required)
        reader = csv.reader(
            io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True
        )
        rows = [(reader.line_num, [cell.strip() for cell in row]) for row in reader]
    except csv.Error as error:
        raise InputError(f"{path} is not CSV ({error})") from None
    for number, row in rows[:start]:
        if any(row) and not (skip_titles or row[0].startswith("sep=")):
            raise InputError(f"{path}, line {number}: remove what stands above the columns' names")
    columns = [_column_name(title, known) for title in rows[start][1]]
    sessions = _session_columns(path, columns)
    return [
        _line(f"{path}, line {number}", columns, sessions, row)
        for number, row in rows[start + 1 :]
        if any(row)
    ]


def _read_csv_text(path: Path) -> str:
    with path.open("rb") as file:
        content = file.read(MAX_BYTES + 1)
    if len(content) > MAX_BYTES:
        raise InputError(f"{path} is larger than the limit of {MAX_BYTES // 2**20} MiB")
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(f"{path} is not text in UTF-8; save it as 'CSV UTF-8'") from None


def _find_header(
    path: Path, text: str, known: Collection[str], required: Sequence[str]
) -> tuple[str, int]:
    fewest_missing = list(required)
    for delimiter in DELIMITERS:
        reader = csv.reader(
            io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True
        )
        for index, row in zip(range(MOST_TITLE_LINES), reader, strict=False):
            columns = {_column_name(title, known) for title in row}
            if not (missing := [name for name in required if name not in columns]):
                return delimiter, index
            fewest_missing = min(fewest_missing, missing, key=len)
    raise InputError(
        f"{path} has no column {' or '.join(fewest_missing)}. Its first line should name the "
        f"columns {', '.join(required)}, s1 and so on, with commas, semicolons or tabs between them"
    )


def _column_name(title: str, known: Collection[str]) -> str:
    name = "_".join(title.lower().replace("-", " ").split())
    if session := _SESSION.fullmatch(name):
        return f"s{int(session[1])}"
    return name if name in known else title.strip()


def _session_columns(path: Path, columns: Sequence[str]) -> list[str]:
    named = [name for name in columns if name]
    if len(set(named)) < len(named):
        repeated = next(name for name in named if named.count(name) > 1)
        raise InputError(f"{path} has two columns called {repeated}; keep one")
    sessions = [f"s{number}" for number in range(sum(map(bool, map(_SESSION.fullmatch, named))))]
    if missing := [name for name in sessions if name not in named]:
        raise InputError(f"{path} has no column {missing[0]}, but has later sessions")
    return sessions


def _line(place: str, columns: Sequence[str], sessions: Sequence[str], row: list[str]) -> CsvLine:
    """Match cells to columns. Only unused sessions may be missing: any other would shift them."""
    if len(row) > len(columns) or not set(columns[len(row) :]) <= {*sessions, ""}:
        raise InputError(
            f"{place}: its number of cells is {len(row)}, and that of the columns {len(columns)}. "
            "A cell that holds the delimiter, as a decimal comma may, needs quotes around it"
        )
    cells = {}
    for column, cell in zip(columns, row, strict=False):
        if column:
            cells[column] = _unescape_formula(cell)
        elif cell:
            raise InputError(f"{place}: {cell!r} stands in a column without a name; give it one")
    accuracy = [cells.pop(column, "") for column in sessions]
    return CsvLine(place, cells, accuracy)
