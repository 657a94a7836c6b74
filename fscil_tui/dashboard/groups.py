"""Sweeps as rows of the list of runs."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from fscil_tui.store.listing import Listing
from fscil_tui.store.records import LIVE, Annotations, State, Status
from fscil_tui.store.run import Run
from fscil_tui.store.store import Store
from fscil_tui.store.summary import Summary
from fscil_tui.store.sweeps import SWEEP_PREFIX, Cell, Sweep, values_text
from fscil_tui.wording import counted

if TYPE_CHECKING:
    from fscil_tui.report.rows import Row

# A sweep shows the first of these states that any of its runs is in.
STATE_ORDER: list[State] = [
    "running",
    "queued",
    "damaged",
    "died",
    "failed",
    "stopped",
    "done",
]


class CellLine(NamedTuple):
    """A sweep's cell, with the mean and the standard deviation over its finished seeds."""

    label: str
    runs: list[Listing]  # each with the cell's result, if it has that
    accuracy: Sequence[float | None]
    spreads: Sequence[float | None]
    is_best: bool  # on validation


@dataclass(frozen=True)
class SweepRow(Listing):
    """A sweep in the list of runs, with the joint state of its members."""

    sweep: Sweep
    members: list[Listing]
    store: Store

    @property
    def reference(self) -> str:
        return SWEEP_PREFIX + self.sweep.name

    @property
    def recipe(self) -> str:
        return f"sweep of {counted(len(self.members), 'run')}"

    @property
    def dataset(self) -> str:
        return _join_unique(member.dataset for member in self.members)

    @property
    def protocol(self) -> str:
        return _join_unique(member.protocol for member in self.members)

    @property
    def method(self) -> str:
        return _join_unique(member.method for member in self.members)

    @cached_property
    def annotations(self) -> Annotations:
        """The tags and the note that all of the sweep's runs share."""
        first, *others = (member.annotations for member in self.members)
        tags = [tag for tag in first.tags if all(tag in each.tags for each in others)]
        is_shared = all(each.note == first.note for each in others)
        return Annotations(tags=tags, note=first.note if is_shared else "")

    @cached_property
    def cells(self) -> list[CellLine]:
        from fscil_tui.report.tables.sweeps import SweepResults  # too slow for the first paint

        members, lines = {member.run.name: member for member in self.members}, []
        results = SweepResults.read(self.store, self.sweep)
        for cell, row in results.cells:
            runs = cell_runs(cell, row, members)
            accuracies = (row.accuracy, row.session_spreads) if row else ((), ())
            if runs:
                is_best = cell is results.best_on_validation
                lines.append(CellLine(values_text(cell.values), runs, *accuracies, is_best))
        return lines

    @cached_property
    def unfolded(self) -> list[Listing]:
        """The sweep's runs. A run that serves a single cell shows that cell's result."""
        cells = Counter(run.run.name for cell in self.cells for run in cell.runs)
        own = {run.run.name: run for cell in self.cells for run in cell.runs}
        return [own[m.run.name] if cells[m.run.name] == 1 else m for m in self.members]

    @property
    def best_label(self) -> str | None:
        """Return the label of the cell that is best on validation, if there is one."""
        return next((cell.label for cell in self.cells if cell.is_best), None)

    def last_accuracies(self) -> dict[str, float]:
        """Return the last session's accuracy of each cell that has a result, by its label."""
        lasts = {cell.label: cell.accuracy[-1] for cell in self.cells if cell.accuracy}
        return {label: last for label, last in lasts.items() if last is not None}

    @property
    def command(self) -> str:
        return f"{' '.join(self.sweep.words)} --seeds {self.sweep.seeds}"

    @cached_property
    def result(self) -> None:
        """Always None: a sweep has no result of its own, and its table shows each cell's marks."""

    @property
    def summary(self) -> Summary:
        """The mean over the seeds of a finished one-cell sweep, and otherwise an empty summary."""
        is_one = len(self.sweep.cells) == 1 and self.status.state == "done"
        return Summary.of(self.cells[0].accuracy) if is_one else Summary()


def grouped(
    store: Store, sweeps: Iterable[Sweep], listings: Mapping[str, Listing], earlier: list[Listing]
) -> list[Listing]:
    """Return a row for each sweep, and one for each run that no sweep made.

    A sweep reuses the results of its `earlier` row, until one of its runs changes state, or
    changes on disk while it is not live.
    """
    known = {row.sweep.name: row for row in earlier if isinstance(row, SweepRow)}
    rows: list[Listing] = []
    alone = dict(listings)
    for sweep in sweeps:
        if members := [listings[name] for name in sweep.run_names if name in listings]:
            newest = max(members, key=lambda member: member.created)
            place = Run(store.sweep_file(sweep.name).with_name(sweep.name))
            # A grid is kept only once it is scored, whatever became of its run's own classifier.
            status = Status(state="done") if sweep.kind == "grid" else _joint_status(members)
            row = SweepRow(place, newest.info, status, sweep, members, store)
            rows.append(row)
            if (old := known.get(sweep.name)) and "cells" in vars(old) and _same_results(old, row):
                vars(row)["cells"] = old.cells
        for name in sweep.own_runs:
            alone.pop(name, None)
    return [*rows, *alone.values()]


def cell_runs(cell: Cell, row: "Row | None", listings: Mapping[str, Listing]) -> list[Listing]:
    """List a cell's runs, each with the result that the cell's `row` has from it."""
    numbers = {each.run.name: each.number for each in row.origins} if row else {}
    return [replace(listings[n], number=numbers.get(n)) for n in cell.runs if n in listings]


def runs_of(row: Listing) -> list[Listing]:
    return row.members if isinstance(row, SweepRow) else [row]


def _join_unique(names: Iterable[str]) -> str:
    return ", ".join(dict.fromkeys(names))


def _same_results(old: SweepRow, new: SweepRow) -> bool:
    """Whether a sweep's results are unchanged. An unchanged idle run keeps its `Listing` object."""
    pairs = zip(old.members, new.members, strict=False)
    return (old.sweep, len(old.members)) == (new.sweep, len(new.members)) and all(
        a is b or (a.status.state == b.status.state and b.status.state in LIVE) for a, b in pairs
    )


def _joint_status(members: list[Listing]) -> Status:
    return Status(state=min((each.status.state for each in members), key=STATE_ORDER.index))
