"""Waiting for a sweep's runs, and saying what became of them."""

import time
from collections import Counter
from collections.abc import Callable

from fscil_tui.evaluation.study import can_be_scored
from fscil_tui.runner.stopping import Signals, Stopped, StopRequest
from fscil_tui.store.records import LIVE, Status
from fscil_tui.store.store import Store
from fscil_tui.store.sweeps import Sweep
from fscil_tui.sweeps.cells import score_cells

POLL_SECONDS = 0.5
OnStatuses = Callable[[dict[str, Status]], None]


def progress_to(tell: Callable[[str], None], show: Callable[[str, int, int], None]) -> OnStatuses:
    """Return a callback that shows overall progress, and reports each run as it ends."""
    live: set[str] = set()

    def on_statuses(statuses: dict[str, Status]) -> None:
        for name, status in statuses.items():
            if status.state in LIVE:
                live.add(name)
            elif name in live:
                live.remove(name)
                tell(_state_message(name, status))
        counts = Counter(status.state for status in statuses.values())
        done = sum(each.progress if each.state in LIVE else 1 for each in statuses.values())
        summary = ", ".join(f"{count} {state}" for state, count in counts.items())
        show(summary, round(1000 * done), 1000 * len(statuses))

    return on_statuses


def follow(
    store: Store,
    sweep: Sweep,
    show: OnStatuses,
    signals: Signals,
    going: Callable[[], bool] | None = None,
) -> None:
    """Poll the statuses until `going()` is false or, without it, until no run is live."""
    statuses: dict[str, Status] = {}
    while not signals:
        last_round = going is not None and not going()
        for name in sweep.run_names:
            if name not in statuses or statuses[name].state in LIVE:
                statuses[name] = store.run(name).status()
        show(statuses)
        if last_round or (going is None and all(s.state not in LIVE for s in statuses.values())):
            return
        time.sleep(POLL_SECONDS)
    raise Stopped


def conclude(store: Store, sweep: Sweep, signals: Signals) -> list[str]:
    """Score the finished runs' missing results, and return any problems."""
    problems = []
    for run in map(store.run, sweep.run_names):
        if can_be_scored(run):
            problems += score_cells(sweep, run, StopRequest(run, signals))
        else:
            problems.append(_state_message(run.name, run.status()))
    return problems


def _state_message(name: str, status: Status) -> str:
    return ": ".join(filter(None, (name, status.state, status.message)))
