import sys
from typing import Annotated

import typer

from fscil_tui.cli import common


def remove(
    references: Annotated[
        list[str], typer.Argument(metavar="RUN...", autocompletion=common.run_names)
    ],
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask first.")] = False,
    store_path: common.StoreOption = common.DEFAULT_STORE,
) -> None:
    """Delete runs, with their checkpoints, features and results."""
    from fscil_tui.store import lifecycle

    store = common.open_store(store_path)
    named = {reference: store.find_to_remove(reference) for reference in references}
    doomed = list(dict.fromkeys(named.values()))
    if not yes and sys.stdin.isatty():
        typer.confirm(f"Delete {', '.join(run.name for run in doomed)}?", abort=True, err=True)
    for run in doomed:
        lifecycle.remove(store, run)
        store.note_removal(run, as_last=named.get("last") == run)
        common.tell(f"deleted {run.name}")
