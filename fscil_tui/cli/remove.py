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
    store = common.open_store(store_path)
    doomed = list(dict.fromkeys(map(store.find, references)))
    if not yes and sys.stdin.isatty():
        typer.confirm(f"Delete {', '.join(run.name for run in doomed)}?", abort=True, err=True)
    for run in doomed:
        store.remove(run)
        common.tell(f"deleted {run.name}")
