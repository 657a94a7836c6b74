import time
from typing import TYPE_CHECKING, Annotated

import typer

from fscil_tui.cli import common

if TYPE_CHECKING:
    from fscil_tui.store.run import Run
    from fscil_tui.store.store import Store

WAIT_SECONDS = 120  # for a run to stop


def run(
    recipe: common.RecipeArgument,
    overrides: common.OverridesArgument = None,
    name: Annotated[
        str | None, typer.Option(help="A name for the run. Repeat the command to go on with it.")
    ] = None,
    seed: Annotated[int | None, typer.Option(help="The training seed; short for seed=S.")] = None,
    device: common.DeviceOption = "auto",
    checkpoint: common.CheckpointOption = None,
    base_only: Annotated[
        bool, typer.Option("--base-only", help="Leave the incremental sessions for `eval`.")
    ] = False,
    detach: common.DetachOption = False,
    queue: common.QueueOption = False,
    as_json: common.JsonOption = False,
    plugin: common.PluginOption = None,
    store_path: common.StoreOption = common.DEFAULT_STORE,
    data: common.DataOption = None,
) -> None:
    """Train on the base classes, cache the features and run the sessions.

    With --json, run, resume, eval and show print `run`, `result` (its number), `incremental` (the
    classifier's settings), `marks` and `warnings`. `classes` and each metric are lists by session,
    and metrics of novel classes are null in session 0. `mean`, `last` and `drop` are null for a
    base-only result. `draws`, `hold_out`, `way`, `shot` and `chosen_on_test` are null unless they
    were asked for. --detach prints only `run` and `state`. A name has at most 120 bytes.
    """
    from fscil_tui.recipe.loading import load_recipe
    from fscil_tui.recipe.yaml_text import dump_inline
    from fscil_tui.runner.launching import Launch
    from fscil_tui.runner.preflight import check_data
    from fscil_tui.runner.repeating import create_or_resume

    store = common.open_store(store_path)
    overrides = list(overrides or [])
    if seed is not None:
        overrides.append(f"seed={seed}")
    if checkpoint is not None:
        overrides.append(f"checkpoint={dump_inline(checkpoint)}")
    if detach or queue:
        check_data(load_recipe(recipe, overrides), store.data_folder, data)
    launch = Launch(recipe, overrides, name, device, data, base_only, queue)
    named, is_new = create_or_resume(store, launch, common.tell)
    if not (named.status().state == "done" and (number := named.headline_number())):
        _execute_or_detach(store, named, is_new=is_new, in_background=detach, as_json=as_json)
    elif detach:
        _print_run_name(named, "done", as_json)
    else:
        common.print_result(named, number, as_json)


def resume(
    reference: common.RunArgument,
    device: Annotated[str | None, typer.Option(help="Another device than the run's.")] = None,
    detach: common.DetachOption = False,
    queue: common.QueueOption = False,
    as_json: common.JsonOption = False,
    plugin: common.PluginOption = None,
    store_path: common.StoreOption = common.DEFAULT_STORE,
    data: common.DataOption = None,
) -> None:
    """Continue a stopped, failed or killed run from its checkpoint."""
    from fscil_tui.runner.launching import prepare_resume

    store = common.open_store(store_path)
    run = store.find(reference)
    prepare_resume(store, run, device, data, queue)
    _execute_or_detach(store, run, is_new=False, in_background=detach, as_json=as_json)


def stop(
    reference: common.RunArgument, store_path: common.StoreOption = common.DEFAULT_STORE
) -> None:
    """Stop a run at a checkpoint."""
    from fscil_tui.store.lifecycle import request_stop
    from fscil_tui.store.records import LIVE

    store = common.open_store(store_path)
    run = store.find(reference)
    request_stop(store, run)
    deadline = time.monotonic() + WAIT_SECONDS
    while (status := run.status()).state in LIVE and time.monotonic() < deadline:
        time.sleep(0.1)
    if status.state == "stopped":
        _tell_how_to_resume(run)
    elif status.state in LIVE:
        common.tell(f"{run.name} is busy ({status.phase}), and will stop when that is over")
    else:
        common.tell(f"{run.name} ended before it could stop; its state is {status.state}")


def _execute_or_detach(
    store: "Store", run: "Run", *, is_new: bool, in_background: bool, as_json: bool
) -> None:
    """Execute a run here, showing its progress, or send it to the background."""
    from fscil_tui.cli.progress import progress_display
    from fscil_tui.runner.execution import execute, execute_new
    from fscil_tui.runner.launching import detach
    from fscil_tui.runner.stopping import Stopped

    if in_background:
        detach(store, run)
        common.tell(f"started in the background; follow it with: {run.command('show')}")
        _print_run_name(run, "queued", as_json)
        return
    common.tell(f"run {run.name}", "bold")
    try:
        with progress_display() as display:
            (execute_new if is_new else execute)(store, run, display.show)
    except Stopped:
        _tell_how_to_resume(run)
        raise typer.Exit(common.EXIT_STOPPED) from None
    number = run.headline_number()
    assert number is not None
    common.print_result(run, number, as_json)


def _print_run_name(run: "Run", state: str, as_json: bool) -> None:
    if as_json:
        common.print_json({"run": run.name, "state": state})
    else:
        print(run.name)


def _tell_how_to_resume(run: "Run") -> None:
    from fscil_tui import plugins

    common.tell(f"stopped; go on with: {run.command('resume', *plugins.options())}")
