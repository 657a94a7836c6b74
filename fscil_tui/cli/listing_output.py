"""Long lists on stdout, a line at a time, so that memory does not grow with their length."""

import csv
import sys
from collections.abc import Iterable, Sequence
from enum import StrEnum
from typing import Annotated

import typer
from rich.cells import cell_len


class Format(StrEnum):
    TABLE = "table"
    CSV = "csv"
    JSON = "json"


FormatOption = Annotated[Format, typer.Option("--format", case_sensitive=False)]


def print_csv(titles: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    from fscil_tui.report.spreadsheets import inert

    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow(titles)
    for row in rows:
        writer.writerow(inert(cell) if isinstance(cell, str) else cell for cell in row)


def print_table(columns: dict[str, int], rows: Iterable[Sequence[str]]) -> None:
    """Print rows under `columns`, which are titles with their widths. No cell is cut or folded."""
    widths = [max(len(title), width) for title, width in columns.items()]

    def line(cells: Iterable[str]) -> str:
        padded = zip(map(_escaped, cells), widths, strict=True)
        return "  ".join(cell + " " * (width - cell_len(cell)) for cell, width in padded).rstrip()

    print(line(columns))
    print(line("─" * width for width in widths))
    for row in rows:
        print(line(row))


def widest(texts: Iterable[str]) -> int:
    """Return the width of the widest text, in terminal cells."""
    return max((cell_len(_escaped(text)) for text in texts), default=0)


def _escaped(text: str) -> str:
    """Escape line breaks and control codes, which a file's name may hold."""
    if text.isprintable():
        return text
    return "".join(each if each.isprintable() else repr(each)[1:-1] for each in text)
