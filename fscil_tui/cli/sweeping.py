"""What `sweep` and `reproduce` do once their options are read."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import typer

from fscil_tui.cli.carrying_out import EXIT_STOPPED
from fscil_tui.cli.common import console, print_json, tell, warn
from fscil_tui.cli.progress import progress_display
from fscil_tui.data.folders import DataFolders
from fscil_tui.errors import InputError, RunError
from fscil_tui.report.sizes import Size
from fscil_tui.report.sweep_tables import exported_sweep, summarise, sweep_tables
from fscil_tui.runner.stopping import Signals, Stopped, noting_signals
from fscil_tui.store.records import LIVE, Status
from fscil_tui.store.run import Run
from fscil_tui.store.store import Store
from fscil_tui.store.sweeps import Sweep
from fscil_tui.sweeps import local, slurm
from fscil_tui.sweeps.following import Endings, OnStatuses, conclude, follow, work_through
from fscil_tui.sweeps.planning import Plan, plan_sweep
from fscil_tui.sweeps.queueing import enlist, opening_words


def allocation_of(
    wanted: bool, partition: str | None, time: str, gpus: str, cpus: int, sbatch: list[str] | None
) -> slurm.Allocation | None:
    if wanted:
        return slurm.Allocation(partition, slurm.minutes_in(time), gpus, cpus, sbatch or [])
    if partition or sbatch:
        raise InputError("--partition and --sbatch need --slurm")
    return None


def planned(
    store: Store,
    recipes: list[str],
    keys: list[str],
    seeds: int,
    name: str | None,
    data: Path | None,
) -> Plan:
    with progress_display() as display:
        folders = DataFolders(store.data_folder, data, display.show_transfer)
        return plan_sweep(store, recipes, keys, seeds, name, folders)


def here(store: Store, plan: Plan, device: str, per_gpu: int | None, *, detach: bool) -> None:
    devices, runs = local.devices_for(device), _enlisted(store, plan)
    if detach:
        local.detach(store, plan.sweep, runs, devices, per_gpu)
        return
    with _following("stopped; repeat the command to go on") as (show, signals):
        work_through(store, plan.sweep, runs, devices, per_gpu, show, signals)


def on_slurm(
    store: Store, plan: Plan, allocation: slurm.Allocation, per_gpu: int | None, *, detach: bool
) -> None:
    allocation.parameters()
    if runs := _enlisted(store, plan):
        tell(f"submitted as job {slurm.submit(store, plan.sweep, runs, allocation, per_gpu)}")
    if not detach:
        with _following("the jobs go on; repeat the command to follow them") as (show, signals):
            follow(store, plan.sweep, show, signals)


def report(store: Store, sweep: Sweep, form: str, size: Size, *, detached: bool) -> None:
    with concluding(store, sweep, detached=detached) as problems:
        if form == "json":
            cells = [each.as_json() for each in summarise(store, sweep)]
            print_json({"sweep": sweep.name, "cells": cells, "problems": problems})
        elif form == "table":
            console().print(sweep_tables(store, sweep, console().width))
        else:
            print(exported_sweep(store, sweep, form, size, warn), end="")


@contextmanager
def concluding(store: Store, sweep: Sweep, *, detached: bool) -> Iterator[list[str]]:
    """Yields why any cell is not whole. After the block has printed its table, that is an error."""
    going = detached and any(store.run(name).status().state in LIVE for name in sweep.run_names)
    problems = []
    if not going:
        with _following("stopped; repeat the command to go on") as (_, signals):
            problems = conclude(store, sweep, signals)
    yield problems
    if going:
        tell("going on in the background; repeat the command, or open the dashboard, to follow it")
    if problems:
        raise RunError("\n".join(["not finished (repeat the command to try again):", *problems]))


def _enlisted(store: Store, plan: Plan) -> list[Run]:
    runs = enlist(store, plan)
    headline, *others = opening_words(plan, runs)
    tell(headline, "bold")
    for line in others:
        tell(line)
    return runs


@contextmanager
def _following(when_stopped: str) -> Iterator[tuple[OnStatuses, Signals]]:
    endings = Endings()

    def show(statuses: dict[str, Status]) -> None:
        for line in endings.new_in(statuses):
            display.print(line)
        counts = Counter(status.state for status in statuses.values())
        done = sum(s.progress if s.state in LIVE else 1 for s in statuses.values())
        text = ", ".join(f"{count} {state}" for state, count in counts.items())
        display.show_transfer(text, round(1000 * done), 1000 * len(statuses))

    try:
        with noting_signals() as signals, progress_display() as display:
            yield show, signals
    except (Stopped, KeyboardInterrupt):
        tell(when_stopped)
        raise typer.Exit(EXIT_STOPPED) from None
