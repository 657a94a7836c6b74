"""Carrying out a planned sweep or suite, for both the commands and the API."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from fscil_tui.errors import InputError, RunError
from fscil_tui.pausing import finish
from fscil_tui.runner.execution import execution
from fscil_tui.runner.stopping import Signals, Stopped, noting_signals
from fscil_tui.store import liveness
from fscil_tui.store.lifecycle import leave_line, take_from_line
from fscil_tui.store.records import LIVE
from fscil_tui.store.run import Run
from fscil_tui.store.store import Store
from fscil_tui.sweeps import following, local, slurm
from fscil_tui.sweeps.planning import Plan, PlannedRun
from fscil_tui.sweeps.queueing import enlist, opening_words


@dataclass(frozen=True)
class Place:
    """Where a sweep's runs train. Each field is an option of `fscil sweep`."""

    device: str = "auto"
    per_gpu: int | None = None
    allocation: slurm.Allocation | None = None
    detach: bool = False
    queue: bool = False


def carry_out(
    store: Store,
    plan: Plan,
    place: Place,
    tell: Callable[[str], None],
    show_progress: Callable[[str, int, int], None],
) -> list[str] | None:
    """Make the missing runs and results, and return any problems. May raise `Stopped`.

    Returns None if runs go on in the background.
    """
    sweep, show, devices = plan.sweep, following.progress_to(tell, show_progress), []
    light = [name for name, each in plan.runs.items() if _is_light(store, each)]
    here = [] if place.detach or place.allocation else light
    if place.allocation:
        place.allocation.parameters()  # refuses bad options before anything is queued
        slurm.fetch_weights(store, plan)
    elif any(store.run(name).status().state != "done" for name in plan.runs.keys() - here):
        devices = local.devices_for(place.device)  # it imports torch
    else:
        local.device_names(place.device)
    runs = enlist(store, plan, devices)
    for line in opening_words(store, plan, runs):
        tell(line)
    with noting_signals() as signals:
        _run_in_process(store, plan, [run for run in runs if run.name in here], signals)
        runs = [run for run in runs if run.name not in here]
        if signals:
            for run in runs:
                leave_line(store, run)
        elif place.allocation and runs:
            job = slurm.submit(store, sweep, runs, place.allocation, place.per_gpu)
            tell(f"submitted as job {job}")
        elif place.detach:
            local.detach(store, sweep, runs, devices, place.per_gpu, place.queue)
        elif runs:
            devices = local.take_turn(store, runs, devices, signals, tell, wait=place.queue)
            with local.Workers(store, sweep, runs, devices, place.per_gpu) as workers:
                following.follow(store, sweep, show, signals, workers.keep_going)
        if not place.detach:
            following.follow(store, sweep, show, signals)  # jobs, and other processes' runs
        elif any(store.run(name).status().state in LIVE for name in sweep.run_names):
            return None
        return following.conclude(store, sweep, signals)


def _is_light(store: Store, run: PlannedRun) -> bool:
    """Whether a run only copies stored features and scores them, which is not worth a worker."""
    return bool(run.only_copies and run.source and store.run(run.source.run).features_file.exists())


def _run_in_process(store: Store, plan: Plan, runs: list[Run], signals: Signals) -> None:
    me = liveness.owner_of()
    for run in runs:
        if signals:
            leave_line(store, run)
        elif take_from_line(store, run, lambda owner: owner == me):
            with suppress(InputError, RunError, Stopped):  # its status says what became of it
                finish(execution(store, run, signals, data=plan.runs[run.name].data))
