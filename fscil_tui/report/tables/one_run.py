"""A run's own results, as tables for the terminal and as JSON."""

import textwrap
from collections.abc import Iterable
from typing import Any

from rich.cells import cell_len
from rich.console import Group, RenderableType
from rich.segment import Segment, Segments
from rich.table import Column
from rich.text import Text

from fscil_tui.errors import InputError
from fscil_tui.evaluation.intervals import draws_json, estimates_text, over_draws
from fscil_tui.metrics import ACCURACIES, METRICS
from fscil_tui.report.results.comparison import EPOCHS_CAVEAT
from fscil_tui.report.results.costs import COSTS, cost_entries
from fscil_tui.report.rows import Row
from fscil_tui.report.table import number_text
from fscil_tui.report.tables.terminal import facts_table, plain_table
from fscil_tui.store.records import Result
from fscil_tui.store.run import Run
from fscil_tui.store.summary import Summary


def result_json(run: Run, number: int | None) -> dict[str, Any]:
    """Return what --json prints for a result. A run without one has the same keys, empty."""
    result = None if number is None else run.result(number)
    return {"run": run.name, "result": number, **accuracies_json(result)}


def accuracies_json(result: Result | None) -> dict[str, Any]:
    summary = result.summary if result else Summary()
    values = result.model_dump(exclude={"draws"}) if result else {}
    values["marks"] = list(map(str, result.marks)) if result else []
    return {
        **{key: values.get(key, []) for key in (*METRICS, "accuracy_matrix")},
        "metrics": {n: m.values for n, m in result.metrics.items()} if result else {},
        **{key: getattr(summary, key) for key in ("mean", "last", "drop")},
        **{key: values.get(key, []) for key in ("classes", "marks", "warnings", "overrides")},
        **{key: values.get(key) for key in ("incremental", "chosen_on_test")},
        **{key: values.get(key) for key in ("hold_out", "way", "shot")},
        "draws": draws_json(result.draws) if result and result.draws else None,
    }


def result_table(row: Row) -> RenderableType:
    """Render a stored result with a line for each session."""
    result = row.origins[0].result
    columns: dict[str, Iterable[object]] = {
        "session": range(len(result.classes)),
        "classes": result.classes,
    }
    for key in ACCURACIES:
        columns[METRICS[key].title] = map(number_text, getattr(result, key))
        if row.draws and key == "accuracy":
            columns["±"] = map(number_text, row.session_spreads)
    for name, measured in result.metrics.items():
        columns[name] = map(number_text, measured.values)
    if row.reference:
        columns["paper"] = map(number_text, row.reference.accuracy)
        columns["Δ"] = (number_text(value, signed=True) for value in row.session_differences())
    table = plain_table(
        [Column(name, justify="right", style="bold" if name == "all" else "") for name in columns],
        zip(*columns.values(), strict=False),  # the paper has more sessions than a base-only result
    )
    lines = [Text(f"note: {note.text}", style="yellow") for note in row.notes]
    if row.draws:
        estimates = over_draws(row.draws)
        legend = (
            "± is the 95% interval of the mean. One draw's last session has a standard deviation "
            f"of {estimates['last'].std:.2f}."
        )
        lines[:0] = [Text(estimates_text(estimates)), Text(legend, style="dim")]
    elif row.whole:
        lines.insert(0, Text(f"mean {row.mean:.2f}   last {row.last:.2f}   drop {row.drop:.2f}"))
    if row.whole and result.accuracy_matrix and len(result.accuracy) > 1:
        lines.insert(2 if row.draws else 1, Text(further_metrics_words(result)))
    if row.reference:
        paper = " on ".join(filter(None, (row.reference.name, row.reference.backbone)))
        source = f"paper: {paper}, from {row.reference.source}."
        lines.append(Text(f"{source} {EPOCHS_CAVEAT}", style="dim"))
    facts = filter(None, (row.dataset, row.backbone, str(result.incremental["name"])))
    return Group(Text(f"{row.name}: {', '.join(facts)}", style="bold"), table, *lines)


def further_metrics_words(result: Result) -> str:
    """Format the last session's top-5, generalised accuracy, forgetting and backward transfer."""
    last = {m.title: getattr(result, k)[-1] for k, m in METRICS.items() if k not in ACCURACIES}
    return "   ".join(f"{title} {value:z.2f}" for title, value in last.items() if value is not None)


def matrix_and_costs(row: Row) -> RenderableType:
    """Render a result's accuracy matrix and costs, if they are recorded."""
    blocks: list[RenderableType] = []
    if len(matrix := row.matrix) > 1:
        # As plain lines, because Rich takes half a minute for a table of 1,000 sessions.
        lines = [["after", *map(str, range(len(matrix)))]]
        lines += [[str(n), *(number_text(v, 1) for v in own)] for n, own in enumerate(matrix)]
        rows = ("  ".join(cell.rjust(5) for cell in line) for line in lines)
        table = Segments([Segment(f"{each}\n") for each in rows])
        blocks += [Text("accuracy (%) on each session's classes", "bold"), table, Text()]
    entries = zip(COSTS.values(), cost_entries(row), strict=True)
    if costs := {cost.title: entry.text() for cost, entry in entries if entry.text()}:
        blocks += [Text("costs", "bold"), facts_table(costs)]
    return Group(*blocks)


RESULT_COLUMNS = ("result", "classifier", "last", "±", "mean", "novel", "harmonic")


def result_words(result: Result) -> str:
    """Tell a result from its run's others, by its protocol and classifier."""
    changes = [word.removeprefix("incremental.") for word in result.overrides]
    protocol = {"base only": result.base_only, "validation": result.hold_out}
    if (tested := result.setting.tested) and tested.regrouped:
        protocol[tested.sessions_words()] = True
    if result.draws:
        protocol[f"{result.draws.count} draws"] = True
        protocol["shuffled classes"] = result.draws.shuffle_classes
        protocol[f"draw seed {result.draws.seed}"] = result.draws.seed
    parts = [str(result.incremental["name"]), *(c for c in changes if not c.startswith("name="))]
    if any(protocol.values()):  # first, so that a narrow column cannot cut it off
        parts.insert(0, f"({', '.join(word for word in protocol if protocol[word])})")
    return " ".join(parts)


def result_cells(run: Run, number: int) -> list[str]:
    """Return a result's cells under RESULT_COLUMNS. Novel and harmonic are of the last session."""
    try:
        result = run.result(number)
    except InputError:
        return [f"@{number}", "damaged", *[""] * (len(RESULT_COLUMNS) - 2)]
    last_interval = result.draws.intervals["accuracy"][-1] if result.draws else None
    last, mean = result.summary.last, result.summary.mean
    accuracies = (last, last_interval, mean, result.novel_accuracy[-1], result.harmonic_mean[-1])
    return [f"@{number}", result_words(result), *map(number_text, accuracies)]


def results_lines(run: Run, width: int) -> str:
    """List all of a run's results. Rich would take seconds for the thousand of a grid search."""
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
