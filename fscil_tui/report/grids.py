"""The cells of a grid search, best first."""

import shlex
from collections.abc import Sequence
from typing import Any

from rich.console import Group, RenderableType
from rich.text import Text

from fscil_tui.data.wording import counted
from fscil_tui.evaluation.intervals import MEASURES, paired_differences
from fscil_tui.report.comparison import number_text
from fscil_tui.report.rows import result_rows
from fscil_tui.report.summaries import plain_table, result_json
from fscil_tui.store.run import Run


def ranked(run: Run, numbers: Sequence[int], measure: str) -> list[int]:
    """Among equals, the cell that was given first."""
    rows = dict(zip(numbers, result_rows(run, numbers), strict=True))
    return sorted(numbers, key=lambda number: -getattr(rows[number], measure))


def grid_json(run: Run, numbers: Sequence[int], measure: str) -> dict[str, Any]:
    cells = [result_json(run, number) for number in ranked(run, numbers, measure)]
    return {"run": run.name, "rank_by": measure, "best": cells[0]["overrides"], "cells": cells}


def grid_table(
    run: Run, numbers: Sequence[int], measure: str, options: list[str]
) -> RenderableType:
    """`options` point a command at the run's store and plug-ins."""
    best_first = ranked(run, numbers, measure)
    rows = dict(zip(best_first, result_rows(run, best_first), strict=True))
    results = [run.result(number) for number in rows]
    best, table = results[0], plain_table()
    shared = set(best.overrides).intersection(*(result.overrides for result in results))
    table.add_column("result")
    table.add_column("settings", overflow="fold")
    paired = [f"Δ {MEASURES[measure]}"] if best.draws else []
    for title in (*MEASURES.values(), "novel", *paired):
        table.add_column(title, justify="right", no_wrap=True)
    for (number, row), result in zip(rows.items(), results, strict=True):
        words = (w.removeprefix("incremental.") for w in result.overrides if w not in shared)
        accuracies = [*(getattr(row, each) for each in MEASURES), result.novel_accuracy[-1]]
        cells = [f"@{number}", " ".join(words), *map(number_text, accuracies)]
        if result is not best and result.draws and best.draws:
            differences = paired_differences(result.draws, best.draws)
            cells += [differences[measure].words(signed=True)] if differences else []
        table.add_row(*map(Text, cells), style="bold" if result is best else None)
    first = next(iter(rows.values()))
    lines = [
        Text(f"note: {note}", style="yellow") for note in (*first.protocol_notes, *best.warnings)
    ]
    if best.draws:
        lines.append(Text("Δ is paired against the best cell, with its 95% interval.", style="dim"))
    if best.hold_out:
        command = shlex.join(["fscil", "eval", run.name, *best.overrides, *options])
        lines.append(Text(f"Test the best, once: {command}"))
    else:
        lines.append(Text(f"Use the best without data.hold_out: {shlex.join(best.overrides)}"))
    grid_size = counted(len(rows), "cell")
    title = f"{run.name}: {first.dataset}, {grid_size}, best {MEASURES[measure]} first"
    return Group(Text(title, style="bold"), table, *lines)
