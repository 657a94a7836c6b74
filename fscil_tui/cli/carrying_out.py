"""What `run` and `resume` do once there is a run: follow it here, or send it to the background."""

import shlex

import typer

from fscil_tui.cli.common import print_json, print_result, tell
from fscil_tui.cli.progress import progress_display
from fscil_tui.recipe import plugins
from fscil_tui.runner.execution import execute
from fscil_tui.runner.launching import detach
from fscil_tui.runner.stopping import Stopped
from fscil_tui.store.run import Run
from fscil_tui.store.store import Store

EXIT_STOPPED = 130


def carry_out(store: Store, run: Run, *, in_background: bool, as_json: bool) -> None:
    if in_background:
        detach(store, run)
        tell(f"started in the background; follow it with: {command_for('show', store, run)}")
        if as_json:
            print_json({"run": run.name, "state": "queued"})
        else:
            print(run.name)
        return
    tell(f"run {run.name}", "bold")
    try:
        with progress_display() as display:
            execute(store, run, display.show)
    except Stopped:
        tell_how_to_resume(store, run)
        raise typer.Exit(EXIT_STOPPED) from None
    number = run.headline_number()
    assert number is not None
    print_result(run, number, as_json)


def tell_how_to_resume(store: Store, run: Run) -> None:
    tell(f"stopped; go on with: {command_for('resume', store, run)}")


def command_for(verb: str, store: Store, run: Run) -> str:
    named = plugins.options() if verb == "resume" else []
    return shlex.join(["fscil", verb, run.name, *named, *store.option()])
