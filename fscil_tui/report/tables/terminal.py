"""Tables in the terminal. Users' text is never read as markup."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import zip_longest

from rich import box
from rich.cells import cell_len
from rich.console import Group
from rich.table import Column
from rich.table import Table as RichTable
from rich.text import Text

from fscil_tui.report.table import Entry, Table, number_text

RANK_STYLES = {"best": "bold", "second": "underline", None: ""}
GAP = 2


def to_terminal(table: Table, width: int | None = None, *, gap: int = GAP) -> Group:
    """Render the title and the lines. If they exceed `width`, each ± goes under its number."""
    lines = list(table.printed_lines())
    stacked = width is not None and natural_width(table) > width
    numbers = [
        list(map(_cell_with_spread_below, column)) if stacked else beside_cells(column)
        for column in zip(*(line.entries for line in lines), strict=True)
    ]
    shown = _empty_table([], gap)
    for title in table.word_titles:
        shown.add_column(Text(_break_at_dots(title)), overflow="fold")
    for title in table.number_titles:
        shown.add_column(Text(title), justify="right", overflow="fold", min_width=4)
    for title in table.aside_titles:
        shown.add_column(Text(title), style="dim", no_wrap=True)
    minor = {id(each) for line in table.lines for each in line.beneath}
    for index, line in enumerate(lines):
        words = (Text(word, "dim" if id(line) in minor else "") for word in line.words)
        cells = (column[index] for column in numbers)
        shown.add_row(*words, *cells, *map(Text, line.asides), style=line.style)
    return Group(Text(table.title, "bold"), shown)


def terminal_notes(table: Table, footnote_style: str = "dim") -> list[Text]:
    """Render what stands under a table: its footnotes, then the rest as one paragraph."""
    notes = [Text(line, footnote_style) for line in table.footnotes().lines()]
    legend = " ".join([*table.legend, *table.remarks, *table.hints])
    return [*notes, Text(legend, "dim")] if legend else notes


def natural_width(table: Table, gap: int = GAP) -> int:
    """Count the terminal cells that the table takes with each ± beside its number."""
    lines = list(table.printed_lines())
    titles = [*map(_break_at_dots, table.word_titles), *table.aside_titles]
    texts = zip_longest(titles, *([*line.words, *line.asides] for line in lines), fillvalue="")
    widths = [max(map(cell_len, [*title.split("\n"), *words])) for title, *words in texts]
    for index, title in enumerate(table.number_titles):
        column = [line.entries[index] for line in lines]
        number = max((len(entry.text()) for entry in column), default=0)
        spread = max(map(len, map(_spread_text, column)), default=0)
        widths.append(max(*map(len, title.split("\n")), number + spread, 4))
    return sum(widths) + gap * (len(widths) - 1)


def plain_table(columns: Sequence[str | Column], rows: Iterable[Iterable[object]]) -> RichTable:
    """Make a table of plain text. A column given only as a title wraps."""
    folded = [Column(Text(c), overflow="fold") if isinstance(c, str) else c for c in columns]
    shown = _empty_table(folded, GAP)
    for row in rows:
        shown.add_row(*(Text(str(cell)) for cell in row))
    return shown


def facts_table(facts: Mapping[str, object], key_style: str = "dim") -> RichTable:
    """Set keys beside their values, without a frame."""
    shown = RichTable.grid(padding=(0, 2))
    shown.add_column(style=key_style, no_wrap=True)
    shown.add_column(overflow="fold")
    for key, value in facts.items():
        shown.add_row(Text(key), Text(str(value)))
    return shown


def _empty_table(columns: Sequence[Column], gap: int) -> RichTable:
    style, padding = box.SIMPLE_HEAD, (0, gap - 1, 0, 0)
    return RichTable(*columns, box=style, show_edge=False, pad_edge=False, padding=padding)


def _break_at_dots(title: str) -> str:
    return title.replace(".", "\n")


def _number_cell(entry: Entry) -> Text:
    return Text.assemble((entry.text(), RANK_STYLES[entry.rank]))


def _spread_text(entry: Entry) -> str:
    return "" if entry.spread is None else f" ± {number_text(entry.spread, entry.digits)}"


def beside_cells(column: Sequence[Entry]) -> list[Text]:
    """Render each number with its ± beside it, padded so that the numbers stay aligned."""
    spreads = list(map(_spread_text, column))
    width = max(map(len, spreads))
    return [
        _number_cell(entry).append(spread.ljust(width, "\N{NO-BREAK SPACE}"))
        for entry, spread in zip(column, spreads, strict=True)
    ]


def _cell_with_spread_below(entry: Entry) -> Text:
    cell = _number_cell(entry)
    return cell if entry.spread is None else cell.append(f"\n±{entry.spread_entry().text()}")
