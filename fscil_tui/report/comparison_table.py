"""A comparison for the terminal. It sheds columns as the width shrinks, but never a session."""

from collections.abc import Sequence

from rich import box
from rich.cells import cell_len
from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from fscil_tui.report.comparison import Comparison
from fscil_tui.report.rows import Row
from fscil_tui.report.spread import seeds_words
from fscil_tui.report.tables import Entry, Footnotes, number_text
from fscil_tui.report.terminal import beside_cells, number_cell, spread_cell

STYLES = {"run": "cyan", "reproduced": "green", "published": None}
LONGEST_NAME = 36


def comparison_tables(comparisons: Sequence[Comparison], width: int) -> RenderableType:
    blocks: list[RenderableType] = []
    for comparison in comparisons:
        footnotes, entries = Footnotes.of(comparison.notes()), comparison.entries()
        labels = [row.name + footnotes.after_name(n) for n, row in enumerate(comparison.rows)]
        table = (
            _wide(comparison, labels, entries, width, stacked=False)
            or _wide(comparison, labels, entries, width, stacked=True)
            or _narrow(comparison, labels, entries)
        )
        legend = " ".join([*comparison.legend(), *comparison.remarks()])
        remarks = (Text(remark, style="dim") for remark in (*footnotes.lines(), legend) if remark)
        blocks += [Text(), Text(comparison.title, style="bold"), table, *remarks]
        blocks += map(Text, [*comparison.findings(), *_seeds_lines(comparison)])
    return Group(*blocks[1:])


def _seeds_lines(comparison: Comparison) -> list[str]:
    """Which runs were found to be seeds of one experiment. A sweep's need no telling."""
    rows = (
        row
        for row in comparison.rows
        if not all(origin.sweep or origin.named_by_sweep for origin in row.origins)
    )
    return list(dict.fromkeys(filter(None, map(seeds_words, rows))))


def _wide(
    comparison: Comparison,
    labels: Sequence[str],
    entries: Sequence[Sequence[Entry]],
    width: int,
    *,
    stacked: bool,
) -> Table | None:
    """With as many of venue and source as fit. If `stacked`, each ± is under its number."""
    rows, names = comparison.rows, comparison.measure_names()
    columns = [
        list(map(number_cell, column)) if stacked else beside_cells(column)
        for column in zip(*entries, strict=True)
    ]
    words = {
        "method": labels,
        "backbone": [row.backbone for row in rows],
        "venue": [row.venue for row in rows],
        "source": [row.source for row in rows],
    }
    needs = {key: max(map(cell_len, [key, *texts])) + 2 for key, texts in words.items()}
    room = width - min(needs["method"], LONGEST_NAME + 2) - needs["backbone"]
    for name, column in zip(names, columns, strict=False):
        room -= max(len(name), 5, *map(len, column)) + 2
    if room < 0:
        return None
    extras: list[str] = []
    for key in ("source", "venue"):
        room -= needs[key] if any(words[key]) else 0
        if any(words[key]) and room >= 0:
            extras.insert(0, key)
    table = _frame(gap=2)
    table.add_column("method", max_width=LONGEST_NAME, overflow="fold")
    table.add_column("backbone", no_wrap=True)
    _add_number_columns(table, names)
    for key in extras:
        table.add_column(key, style="dim", no_wrap=True)
    for index, row in enumerate(rows):
        before = [Text(words[key][index]) for key in ("method", "backbone")]
        after = [Text(words[key][index]) for key in extras]
        numbers = (column[index] for column in columns)
        table.add_row(*before, *numbers, *after, style=STYLES[row.kind])
        if stacked and (row.deviations or row.draws):
            table.add_row(" ±", "", *map(spread_cell, entries[index]), style=STYLES[row.kind])
    return table


def _narrow(
    comparison: Comparison, labels: Sequence[str], entries: Sequence[Sequence[Entry]]
) -> Table:
    """The backbone, the ±, the difference and the gain move under the name."""
    names = comparison.measure_names()[: comparison.sessions + 2]
    table = _frame(gap=1)
    table.add_column("method, backbone", overflow="fold")
    _add_number_columns(table, names)
    for row, label, all_entries in zip(comparison.rows, labels, entries, strict=True):
        own, style = all_entries[: len(names)], STYLES[row.kind]
        table.add_row(Text(label), *(number_cell(entry, digits=1) for entry in own), style=style)
        beneath = _lines_beneath(comparison, row, own)
        if row.backbone:  # on the first of those lines, which saves one
            title, cells = beneath.pop(0) if beneath else ("", [])
            beneath.insert(0, (f"{_abridged(row.backbone)} {title}".strip(), cells))
        for title, cells in beneath:
            table.add_row(Text(f" {title}", "dim"), *cells, style=style)
    return table


def _lines_beneath(
    comparison: Comparison, row: Row, entries: Sequence[Entry]
) -> list[tuple[str, Sequence[str | Text]]]:
    lines: list[tuple[str, Sequence[str | Text]]] = []
    if row.deviations or row.draws:
        lines.append(("±", list(map(spread_cell, entries))))
    if row.reference and comparison.has_differences:
        unused = [None] * (comparison.sessions - len(row.accuracy))
        summary = [row.difference("mean"), row.difference("drop")]
        lines.append(("Δ", _signed([*row.session_differences(), *unused, *summary])))
    if comparison.gain_of and row is not comparison.gain_of:
        gains = [comparison.gain(row, "last"), comparison.gain(row, "mean")]
        lines.append(("gain", _signed([*[None] * (comparison.sessions - 1), *gains])))
    return lines


def _signed(values: Sequence[float | None]) -> list[str]:
    """From ten points up, the tenths give way so that the column keeps its width."""
    return [number_text(each, 1 if abs(each or 0) < 9.95 else 0, signed=True) for each in values]


def _abridged(backbone: str) -> str:
    for words in ("ImageNet pre-trained", "self-supervised pre-training", "pre-trained"):
        backbone = backbone.replace(f" ({words})", " pre")
    return backbone


def _frame(gap: int) -> Table:
    return Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, gap - 1, 0, 0))


def _add_number_columns(table: Table, names: Sequence[str]) -> None:
    for name in names:
        table.add_column(name, justify="right", no_wrap=True, min_width=4)
