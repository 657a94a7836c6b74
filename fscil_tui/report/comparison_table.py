"""A comparison for the terminal. It sheds columns as the width shrinks, but never a session."""

from collections.abc import Sequence

from rich import box
from rich.cells import cell_len
from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from fscil_tui.report.comparison import Comparison, interval, number_text

STYLES = {"run": "bold cyan", "reproduced": "green", "published": None}
LONGEST_NAME = 36


def comparison_tables(comparisons: Sequence[Comparison], width: int) -> RenderableType:
    blocks: list[RenderableType] = []
    for comparison in comparisons:
        table = _wide(comparison, width) or _narrow(comparison)
        remarks = (Text(remark, style="dim") for remark in comparison.remarks())
        blocks += [Text(), Text(comparison.title, style="bold"), table, *remarks]
        blocks += map(Text, comparison.findings())
    return Group(*blocks[1:])


def _wide(comparison: Comparison, width: int) -> Table | None:
    """A line for each row, with as many of venue and source as fit."""
    rows = comparison.rows
    words = {
        "method": [comparison.label(row) for row in rows],
        "backbone": [row.backbone for row in rows],
        "venue": [row.venue for row in rows],
        "source": [row.source for row in rows],
    }
    names = comparison.measure_names()
    needs = {key: max(map(cell_len, [key, *texts])) + 2 for key, texts in words.items()}
    needs["method"] = min(needs["method"], LONGEST_NAME + 2)
    room = (
        width - sum(max(len(name), 5) + 2 for name in names) - needs["method"] - needs["backbone"]
    )
    if room < 0:
        return None
    extras = [
        key for key in ("source", "venue") if any(words[key]) and (room := room - needs[key]) >= 0
    ]
    table = _frame(gap=2)
    table.add_column("method", max_width=LONGEST_NAME, overflow="fold")
    table.add_column("backbone", no_wrap=True)
    _add_number_columns(table, names)
    for key in reversed(extras):
        table.add_column(key, style="dim", no_wrap=True)
    for index, row in enumerate(rows):
        before = [Text(words[key][index]) for key in ("method", "backbone")]
        after = [Text(words[key][index]) for key in reversed(extras)]
        table.add_row(*before, *comparison.cells(row), *after, style=STYLES[row.kind])
    return table


def _narrow(comparison: Comparison) -> Table:
    """The backbone, the interval and the difference move under the name."""
    names = comparison.measure_names()[: comparison.sessions + 2]
    table = _frame(gap=1)
    table.add_column("method, backbone", overflow="fold")
    _add_number_columns(table, names)
    for row in comparison.rows:
        label = Text(comparison.label(row))
        if row.backbone:
            label.append(f"\n {_abridged(row.backbone)}", style="dim not bold")
        cells = comparison.cells(row, digits=1)[: len(names)]
        table.add_row(label, *cells, style=STYLES[row.kind])
        if row.draws:
            unused = [None] * (comparison.sessions - len(row.accuracy))
            intervals = [*row.draws.intervals["accuracy"], *unused, interval(row, "mean")]
            shown = (number_text(each, 2 if (each or 0) < 9.995 else 1) for each in intervals)
            table.add_row(" ±", *shown, style="cyan")
        if row.reference:
            differences = [
                *row.session_differences(),
                row.difference("mean"),
                row.difference("drop"),
            ]
            # From ten points up, the tenths give way so that the column keeps its width.
            signed = [
                number_text(d, 1 if abs(d or 0) < 9.95 else 0, signed=True) for d in differences
            ]
            table.add_row(Text(f" Δ {row.reference.name}"), *signed, style="cyan")
    return table


def _abridged(backbone: str) -> str:
    return backbone.replace(" (ImageNet pre-trained)", " pre").replace(
        " (self-supervised pre-training)", " pre"
    )


def _frame(gap: int) -> Table:
    return Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, gap - 1, 0, 0))


def _add_number_columns(table: Table, names: Sequence[str]) -> None:
    for name in names:
        table.add_column(name, justify="right", no_wrap=True, min_width=4)
