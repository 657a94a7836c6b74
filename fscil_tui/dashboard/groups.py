"""Sweeps as rows of the list of runs."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean

from fscil_tui.evaluation.intervals import over_seeds
from fscil_tui.store.listing import Listing
from fscil_tui.store.records import State, Status
from fscil_tui.store.run import Run
from fscil_tui.store.store import Store
from fscil_tui.store.sweeps import Sweep, sweep_file
from fscil_tui.wording import counted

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


@dataclass(frozen=True)
class SweepRow(Listing):
    """A sweep in the list of runs, with the joint state of its members."""

    sweep: Sweep
    members: list[Listing]

    @property
    def recipe(self) -> str:
        return f"sweep of {counted(len(self.members), 'run')}"

    @property
    def command(self) -> str:
        return f"{' '.join(self.sweep.words)} --seeds {self.sweep.seeds}"

    @cached_property
    def marks(self) -> list[str]:
        """None, since the sweep's own table shows them for each cell."""
        return []

    def headline(self) -> dict[str, float | None]:
        """The mean over the seeds of a finished sweep. Several cells have no one accuracy."""
        lines = [member.headline() for member in self.members]
        if len(self.sweep.cells) > 1 or self.status.state != "done":
            return dict.fromkeys(lines[0])
        estimates = {key: over_seeds(line[key] for line in lines) for key in lines[0]}
        return {key: each.mean if each else None for key, each in estimates.items()}


def grouped(
    store: Store, sweeps: Iterable[Sweep], listings: Mapping[str, Listing]
) -> list[Listing]:
    """A row for each sweep, and one for each run that is in none."""
    rows: list[Listing] = []
    alone = dict(listings)
    for sweep in sweeps:
        if members := [listings[name] for name in sweep.run_names if name in listings]:
            newest = max(members, key=lambda member: member.created)
            place = Run(sweep_file(store, sweep.name).with_name(sweep.name))
            rows.append(SweepRow(place, newest.info, _joint_status(members), sweep, members))
        for member in members:
            alone.pop(member.run.name, None)
    return [*rows, *alone.values()]


def runs_of(row: Listing) -> list[Listing]:
    return row.members if isinstance(row, SweepRow) else [row]


def _joint_status(members: list[Listing]) -> Status:
    statuses = [member.status for member in members]
    state = min((status.state for status in statuses), key=STATE_ORDER.index)
    return Status(
        state=state,
        phase={"running": "training", "queued": "in line"}.get(state, ""),
        progress=fmean(1.0 if s.state == "done" else s.progress for s in statuses),
    )
