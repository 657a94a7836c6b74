"""Training, listing and comparing runs. docs/python.md describes these functions."""

import threading
from collections.abc import Callable, Mapping, Sequence
from copy import deepcopy
from pathlib import Path
from typing import Any

from fscil_tui.api.arguments import (
    Overrides,
    data_folder,
    explaining_unnamed_classes,
    listed,
    overrides_in,
    taking_numpy_numbers,
)
from fscil_tui.api.common import AnyPath, gradients_on, open_store
from fscil_tui.api.progress import Progress, restoring_features
from fscil_tui.errors import InputError, RunError

Record = dict[str, Any]

# A process has one set of torch's random generators, so threads train one after the other.
_TRAINING = threading.Lock()


@taking_numpy_numbers
def run(
    recipe: AnyPath,
    *overrides: Overrides,
    name: str | None = None,
    seed: int | None = None,
    device: str = "auto",
    checkpoint: AnyPath | None = None,
    base_only: bool = False,
    store: AnyPath | None = None,
    data: AnyPath | None = None,
    quiet: bool = False,
    on_event: Callable[[Record], object] | None = None,
) -> Record:
    """Train a recipe in this process, as `fscil run` does, and return what `--json` prints.

    `on_event` gets each event, with the run's name as `run`. If it raises, the run stops at a
    checkpoint, and that exception is raised here. An interrupt does the same.
    """
    from fscil_tui import plugins
    from fscil_tui.report.tables.one_run import result_json
    from fscil_tui.runner.execution import execute, execute_new
    from fscil_tui.runner.launching import Launch
    from fscil_tui.runner.repeating import create_or_resume
    from fscil_tui.runner.stopping import Stopped
    from fscil_tui.store import lifecycle

    given = {"seed": seed, "checkpoint": checkpoint}
    all_overrides = overrides_in([*overrides, {k: v for k, v in given.items() if v is not None}])
    opened, progress = open_store(store), Progress(quiet=quiet)
    launch = Launch(str(recipe), all_overrides, name, device, data_folder(data), base_only)
    with _TRAINING, gradients_on():
        with explaining_unnamed_classes():
            created, is_new = create_or_resume(opened, launch, progress.tell)
        progress.tell(f"run {created.name}")
        raised: list[Exception] = []

        def listen(event: Record) -> None:
            progress.show_event(event)
            if on_event and not raised:
                try:
                    on_event({"run": created.name, **deepcopy(event)})
                except Exception as error:
                    raised.append(error)
                    lifecycle.stop_own(created)

        try:
            (execute_new if is_new else execute)(opened, created, listen)
        except Stopped:
            if raised:
                raise raised[0] from None
            command = created.command("resume", *plugins.options())
            raise KeyboardInterrupt(f"stopped; go on with: {command}") from None
    if raised:  # too late to stop it
        raise raised[0]
    return result_json(created, created.headline_number())


@taking_numpy_numbers
@restoring_features
def sweep(
    *words: AnyPath | Overrides,
    seeds: int = 1,
    draws: int | None = None,
    name: str | None = None,
    checkpoint: AnyPath | None = None,
    device: str = "auto",
    per_gpu: int | None = None,
    store: AnyPath | None = None,
    data: AnyPath | None = None,
    quiet: bool = False,
) -> list[Record]:
    """Run a sweep in worker processes, as `fscil sweep` does.

    Returns a record for each seed of each cell. In a dictionary, a list gives a key several values.
    Call it again to continue the sweep.
    """
    from fscil_tui.data.fetching.data_folders import DataFolders
    from fscil_tui.recipe.loading import recipes_and_overrides
    from fscil_tui.report.exports.records import sweep_records
    from fscil_tui.runner.stopping import Stopped
    from fscil_tui.sweeps import carrying, gpu_sharing, planning

    if type(seeds) is not int or seeds < 1:
        raise InputError(
            f"seeds should be how many, such as 3, not {seeds!r}; 'seed=3,7' names them"
        )
    if per_gpu not in (None, *range(1, gpu_sharing.MOST_RUNS + 1)):
        raise InputError(f"per_gpu should be from 1 to {gpu_sharing.MOST_RUNS}, not {per_gpu!r}")
    recipes, overrides = recipes_and_overrides(overrides_in(words, lists_are_grids=True))
    overrides += overrides_in([{"checkpoint": checkpoint}] if checkpoint else [])
    if not recipes:
        raise InputError("a sweep needs a recipe, such as 'digits/clom'")
    opened, progress = open_store(store), Progress(quiet=quiet)
    folders = DataFolders(opened.data_folder, data_folder(data), progress.show_transfer)
    with explaining_unnamed_classes():
        plan = planning.plan_sweep(opened, recipes, overrides, seeds, name, folders, draws)
    try:
        with gradients_on():
            place, show = carrying.Place(device, per_gpu), progress.show_transfer
            problems = carrying.carry_out(opened, plan, place, progress.tell, show)
    except Stopped:
        raise KeyboardInterrupt("stopped; repeat the call to go on") from None
    if problems:
        hint = f"repeat the call to try again; compare({plan.sweep.name!r}) has the rest"
        raise RunError("\n".join([f"not finished ({hint}):", *problems]))
    return sweep_records(opened, plan.sweep)


def runs(*, store: AnyPath | None = None) -> list[Record]:
    """Return a record for each run, oldest first, as `fscil runs` does."""
    from fscil_tui.report.exports.records import run_records

    return run_records(open_store(store))


@taking_numpy_numbers
@restoring_features
def compare(
    *references: str | Sequence[str],
    dataset: str | None = None,
    metric: str | Sequence[str] = "all",
    per_seed: bool = False,
    labels: Mapping[str, str] | None = None,
    gain: bool | str = False,
    against: str | None = None,
    published: str | Sequence[str] | None = None,
    backbone: str | Sequence[str] = (),
    rows: AnyPath | Sequence[AnyPath] = (),
    store: AnyPath | None = None,
) -> list[Record]:
    """Return the rows of `fscil compare` as records, with one experiment's seeds pooled in one.

    `gain` is True, or the row that has it. `published=[]` leaves out all published rows.
    """
    from fscil_tui.report.exports.comparisons import records
    from fscil_tui.report.results.selection import NONE, Choices, comparisons_for

    choices = Choices(
        dataset=dataset,
        published=[] if published is None else listed(published) or [NONE],
        backbones=listed(backbone),
        row_files=list(map(Path, listed(rows))),
        metric=",".join(listed(metric)),
        labels=labels or {},
        per_seed=per_seed,
        gain=bool(gain),
        gain_of=gain if isinstance(gain, str) else None,
        against=against,
    )
    names = [name for each in references for name in listed(each)]
    return records(comparisons_for(open_store(store), names, choices))


def history(*references: str | Sequence[str], store: AnyPath | None = None) -> list[Record]:
    """Return the training logs of runs and sweeps, as about one record a second."""
    from fscil_tui.report.exports.history import training_history
    from fscil_tui.report.results.stored import named_results

    if not (names := [name for each in references for name in listed(each)]):
        raise InputError("history needs the name of a run or of a sweep")
    named = {each.name: each for each, _ in named_results(open_store(store), names)}
    return [record for each in named.values() for record in training_history(each)]
