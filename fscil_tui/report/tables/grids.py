"""The cells of a grid search, best first."""

import shlex
from dataclasses import dataclass
from typing import Any, Self

from rich.console import Group, RenderableType
from rich.text import Text

from fscil_tui import plugins
from fscil_tui.evaluation.intervals import Spread, paired_differences
from fscil_tui.metrics import DRAWN
from fscil_tui.report.results.stored import cell_rows, protocol_notes
from fscil_tui.report.rows import SeedRow
from fscil_tui.report.table import Entry, Line, Table, texts
from fscil_tui.report.tables.one_run import result_json
from fscil_tui.report.tables.terminal import to_terminal
from fscil_tui.store.records import Result
from fscil_tui.store.store import Store
from fscil_tui.store.sweeps import Cell, Sweep
from fscil_tui.wording import counted


@dataclass(frozen=True)
class Grid:
    """The cells of a grid on one run that have a result, best first and ties as given."""

    sweep: Sweep
    measure: str
    cells: list[tuple[Cell, SeedRow]]

    @classmethod
    def read(cls, store: Store, sweep: Sweep, measure: str) -> Self:
        found = cell_rows(store, sweep, sweep.cells)
        cells = [(cell, row) for cell, rows in found for row in rows]
        return cls(sweep, measure, sorted(cells, key=lambda each: -getattr(each[1], measure)))

    def as_json(self) -> dict[str, Any]:
        cells = [
            result_json(row.origins[0].run, row.origins[0].number) | {"overrides": cell.overrides}
            for cell, row in self.cells
        ]
        facts = {"run": cells[0]["run"], "sweep": self.sweep.name, "rank_by": self.measure}
        return facts | {"best": cells[0]["overrides"], "cells": cells}

    def for_terminal(self) -> RenderableType:
        (cell, row), ranked_by = self.cells[0], DRAWN[self.measure]
        run, best = row.origins[0].run, row.origins[0].result
        cautions = (*texts(protocol_notes(best)), *best.warnings)
        notes = [Text(f"note: {each}", "yellow") for each in cautions]
        if best.draws:
            over = f"its 95% interval over {Spread.of_draws(best.draws).samples}"
            notes.append(Text(f"Δ is paired against the best cell, with {over}.", "dim"))
        if best.hold_out:
            command = run.command("eval", *cell.overrides, *plugins.options())
            notes.append(Text(f"Test the best, once: {command}"))
        else:
            notes.append(Text(f"Use the best without data.hold_out: {shlex.join(cell.overrides)}"))
        size = counted(len(self.cells), "cell")
        table = Table(
            title=f"{run.name}: {row.dataset}, {size}, best {ranked_by} first",
            word_titles=["result", "settings"],
            number_titles=[*DRAWN.values(), "novel", *([f"Δ {ranked_by}"] if best.draws else [])],
            lines=self._lines(best),
        )
        return Group(to_terminal(table), *notes)

    def _lines(self, best: Result) -> list[Line]:
        shared = set.intersection(*(set(cell.overrides) for cell, _ in self.cells))
        lines = []
        for cell, row in self.cells:
            result = row.origins[0].result
            own = (w.removeprefix("incremental.") for w in cell.overrides if w not in shared)
            entries = [Entry(getattr(row, each)) for each in DRAWN]
            entries.append(Entry(result.novel_accuracy[-1]))
            if best.draws:
                entries.append(Entry() if result is best else _paired(result, best, self.measure))
            text_cells = [f"@{row.origins[0].number}", " ".join(own)]
            lines.append(Line(text_cells, entries, style="bold" if result is best else ""))
        return lines


def _paired(result: Result, best: Result, measure: str) -> Entry:
    """Return `result` minus `best`, paired by draw, with its interval."""
    if result.draws and best.draws and (paired := paired_differences(result.draws, best.draws)):
        return Entry(paired[measure].mean, paired[measure].interval, signed=True)
    return Entry()
