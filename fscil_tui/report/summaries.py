"""One result, as a table and as JSON."""

import textwrap
from collections.abc import Mapping, Sequence
from typing import Any

from rich import box
from rich.cells import cell_len
from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from fscil_tui.errors import InputError
from fscil_tui.evaluation.intervals import draws_json, estimates_words, over_draws
from fscil_tui.report.comparison import CAVEAT, number_text
from fscil_tui.report.metrics import METRICS
from fscil_tui.report.rows import Row
from fscil_tui.store.records import Result
from fscil_tui.store.run import Run
from fscil_tui.store.summary import Summary


def result_json(run: Run, number: int | None) -> dict[str, Any]:
    """A run without a result has the same keys, empty."""
    result = None if number is None else run.result(number)
    return {"run": run.name, "result": number, **accuracies_json(result)}


def accuracies_json(result: Result | None) -> dict[str, Any]:
    summary = result.summary if result else Summary()
    values = result.model_dump(exclude={"draws"}) if result else {}
    return {
        **{key: values.get(key, []) for key in METRICS},
        **{key: getattr(summary, key) for key in ("mean", "last", "drop")},
        **{key: values.get(key, []) for key in ("classes", "marks", "warnings", "overrides")},
        **{key: values.get(key) for key in ("incremental", "chosen_on_test")},
        **{key: values.get(key) for key in ("hold_out", "way", "shot")},
        "draws": draws_json(result.draws) if result and result.draws else None,
    }


def result_table(row: Row) -> RenderableType:
    assert row.result is not None
    columns = {
        metric.title: list(map(number_text, getattr(row.result, key)))
        for key, metric in METRICS.items()
    }
    if row.draws:
        columns = {
            "all": [],
            "±": list(map(number_text, row.draws.intervals["accuracy"])),
        } | columns
    if row.reference:
        columns["paper"] = list(map(number_text, row.reference.accuracy))
        columns["Δ"] = [number_text(value, signed=True) for value in row.session_differences()]
    table = plain_table()
    for title in ("session", "classes", *columns):
        table.add_column(title, justify="right", style="bold" if title == "all" else None)
    for session, classes in enumerate(row.result.classes):
        table.add_row(str(session), str(classes), *(cells[session] for cells in columns.values()))
    title = f"{row.name}: {row.dataset}, {row.backbone}, {row.result.incremental['name']}"
    lines = [Text(f"note: {note}", style="yellow") for note in row.notes]
    if row.draws:
        estimates = over_draws(row.draws)
        legend = (
            "± is the 95% interval of the mean. One draw's last session has a standard deviation "
            f"of {estimates['last'].deviation:.2f}."
        )
        lines[:0] = [Text(estimates_words(estimates)), Text(legend, style="dim")]
    elif row.whole:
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


def footnotes(marks: Sequence[Sequence[str]]) -> tuple[list[str], list[Text]]:
    """For rows with these marks: what follows each one's name, and the notes. Equal ones share."""
    notes = dict.fromkeys("; ".join(each) for each in marks if each)
    signs = {note: f"({number})" for number, note in enumerate(notes, 1)}
    lines = [Text(f"{sign} {note}", "dim") for note, sign in signs.items()]
    return [signs.get("; ".join(each), "") for each in marks], lines


RESULT_COLUMNS = ("result", "classifier", "last", "±", "mean", "novel", "harmonic")


def result_cells(run: Run, number: int) -> list[str]:
    """One of a run's results in brief; the last two accuracies are the last session's."""
    try:
        result = run.result(number)
    except InputError:
        return [f"@{number}", "damaged", *[""] * (len(RESULT_COLUMNS) - 2)]
    changes = [word.removeprefix("incremental.") for word in result.overrides]
    protocol = {
        "base only": result.base_only,
        "validation": result.hold_out,
        f"{result.way}-way {result.shot}-shot": result.way,
    }
    if result.draws:
        protocol[f"{result.draws.count} draws"] = True
    words = [str(result.incremental["name"]), *(c for c in changes if not c.startswith("name="))]
    if any(protocol.values()):  # first, so that a narrow column cannot cut it off
        words.insert(0, f"({', '.join(word for word in protocol if protocol[word])})")
    last_interval = result.draws.intervals["accuracy"][-1] if result.draws else None
    last, mean = result.summary.last, result.summary.mean
    accuracies = (last, last_interval, mean, result.novel_accuracy[-1], result.harmonic_mean[-1])
    return [f"@{number}", " ".join(words), *map(number_text, accuracies)]


def results_lines(run: Run, width: int) -> str:
    """Laid out by hand: a grid search leaves a thousand results, on which Rich takes seconds."""
    lines = [RESULT_COLUMNS, *(result_cells(run, number) for number in run.result_numbers())]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    others = sum(widths) - widths[1] + 2 * (len(widths) - 1)
    widths[1] = min(widths[1], max(width - others, len(RESULT_COLUMNS[1])))
    laid_out = []
    for result, settings, *numbers in lines:
        first, *rest = textwrap.wrap(settings, widths[1], break_on_hyphens=False) or [""]
        padding = " " * (widths[1] - cell_len(first))
        cells = [result.ljust(widths[0]), first + padding, *map(str.rjust, numbers, widths[2:])]
        laid_out += ["  ".join(cells), *(" " * (widths[0] + 2) + part for part in rest)]
    laid_out.insert(1, "─" * (others + widths[1]))
    return "\n".join(laid_out)
