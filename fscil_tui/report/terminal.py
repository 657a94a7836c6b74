"""A table's numbers in the terminal."""

from collections.abc import Sequence

from rich import box
from rich.cells import cell_len
from rich.table import Table as RichTable
from rich.text import Text

from fscil_tui.report.tables import Entry, Table, number_text

RANK_STYLES = {"best": "bold", "second": "underline", None: ""}
BESIDE = " ± "
GAP = 2


def terminal_table(table: Table, width: int, *, signs: bool = True) -> RichTable:
    """Where the width is short, each ± goes under its number, and keys break at their dots."""
    entries = list(zip(*(line.entries for line in table.lines), strict=True))
    numbers, footnotes = list(map(beside_cells, entries)), table.footnotes()
    words = [list(line.words) for line in table.lines]
    for index, own in enumerate(words):
        own[0] += footnotes.after_name(index) if signs else ""
    word_titles = [title.replace(".", "\n") for title in table.word_titles]
    needed = sum(len(column[0]) + GAP for column in numbers) - GAP
    for title, column in zip(word_titles, zip(*words, strict=True), strict=True):
        needed += max(map(cell_len, [*title.split(), *column])) + GAP
    if needed > width:
        numbers = [list(map(_stacked_cell, column)) for column in entries]
    shown = RichTable(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for title in word_titles:
        shown.add_column(Text(title), overflow="fold")
    for title in table.number_titles:
        shown.add_column(Text(title), justify="right", overflow="fold", min_width=5)
    for index, own in enumerate(words):
        shown.add_row(*map(Text, own), *(column[index] for column in numbers))
    return shown


def number_cell(entry: Entry, digits: int = 2) -> Text:
    return Text.assemble((entry.text(digits), RANK_STYLES[entry.rank]))


def spread_cell(entry: Entry) -> Text:
    """For the line under the number. From ten points up, the hundredths give way."""
    if entry.spread is None:
        return Text()
    return Text(number_text(entry.spread, 2 if entry.spread < 9.995 else 1))


def beside_cells(column: Sequence[Entry]) -> list[Text]:
    """Each number with its ±, padded so that the numbers stay under each other."""
    spreads = ["" if e.spread is None else BESIDE + number_text(e.spread) for e in column]
    width = max(map(len, spreads), default=0)
    return [
        number_cell(entry).append(spread.ljust(width, "\N{NO-BREAK SPACE}"))
        for entry, spread in zip(column, spreads, strict=True)
    ]


def _stacked_cell(entry: Entry) -> Text:
    cell = number_cell(entry)
    return cell if entry.spread is None else cell.append("\n±").append(spread_cell(entry))
