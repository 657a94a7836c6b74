"""One result, as a table and as JSON."""

from collections.abc import Mapping
from typing import Any

from rich import box
from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from fscil_tui.report.comparison import CAVEAT, figure
from fscil_tui.report.rows import Row, result_row
from fscil_tui.store.run import Run

METRICS = {
    "accuracy": "all",
    "base_accuracy": "base",
    "novel_accuracy": "novel",
    "harmonic_mean": "harmonic",
    "novel_only_accuracy": "novel only",
}


def result_json(run: Run, number: int | None) -> dict[str, Any]:
    """A run without a result has the same keys, empty."""
    row = None if number is None else result_row(run, number)
    result = row.result.model_dump() if row and row.result else {}
    return {
        "run": run.name,
        "result": number,
        **{key: result.get(key, []) for key in METRICS},
        **{key: getattr(row, key, None) for key in ("mean", "last", "drop")},
        **{key: result.get(key, []) for key in ("classes", "marks", "warnings")},
        **{key: result.get(key) for key in ("incremental", "chosen_on_test")},
    }


def result_table(row: Row) -> RenderableType:
    assert row.result is not None
    columns = {title: list(map(figure, getattr(row.result, key))) for key, title in METRICS.items()}
    if row.reference:
        columns["paper"] = list(map(figure, row.reference.accuracy))
        columns["Δ"] = [figure(value, signed=True) for value in row.session_differences()]
    table = plain_table()
    for title in ("session", "classes", *columns):
        table.add_column(title, justify="right", style="bold" if title == "all" else None)
    for session, classes in enumerate(row.result.classes):
        table.add_row(str(session), str(classes), *(cells[session] for cells in columns.values()))
    title = f"{row.name}: {row.dataset}, {row.backbone}, {row.result.incremental['name']}"
    lines = [Text(f"note: {note}", style="yellow") for note in row.notes]
    if row.whole:
        lines.insert(0, Text(f"mean {row.mean:.2f}   last {row.last:.2f}   drop {row.drop:.2f}"))
    if row.reference:
        lines.append(Text(f"paper: {row.reference.source}. {CAVEAT}", style="dim"))
    return Group(Text(title, style="bold"), table, *lines)


def facts_table(facts: Mapping[str, object], key_style: str = "dim") -> Table:
    table = Table.grid(padding=(0, 2))
    table.add_column(style=key_style, no_wrap=True)
    table.add_column(overflow="fold")
    for key, value in facts.items():
        table.add_row(Text(key), Text(str(value)))
    return table


def plain_table() -> Table:
    return Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)


RESULT_COLUMNS = ("result", "classifier", "last", "mean", "novel", "harmonic")


def result_cells(run: Run, number: int) -> list[str]:
    """One of a run's results in brief; the last two figures are the last session's."""
    row = result_row(run, number)
    assert row.result is not None
    changes = [word.removeprefix("incremental.") for word in row.result.overrides]
    words = [str(row.result.incremental["name"]), *(c for c in changes if c[:5] != "name=")]
    figures = (row.last, row.mean, row.result.novel_accuracy[-1], row.result.harmonic_mean[-1])
    return [
        f"@{number}",
        " ".join(words if row.whole else [*words, "(base only)"]),
        *map(figure, figures),
    ]


def results_table(run: Run) -> Table:
    table = plain_table()
    for index, title in enumerate(RESULT_COLUMNS):
        table.add_column(title, justify="left" if index < 2 else "right", overflow="fold")
    for number in run.result_numbers():
        table.add_row(*map(Text, result_cells(run, number)))
    return table
