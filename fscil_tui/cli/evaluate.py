from typing import Annotated

import typer

from fscil_tui.cli import common


def evaluate(
    reference: common.RunArgument,
    overrides: Annotated[
        list[str] | None,
        typer.Argument(metavar="[KEY=VALUE]...", help="Such as incremental.name=class_mean."),
    ] = None,
    as_json: common.JsonOption = False,
    store_path: common.StoreOption = common.DEFAULT_STORE,
) -> None:
    """Run the sessions again from cached features, and keep the result beside the others."""
    from fscil_tui.pipeline import evaluation

    run = common.open_store(store_path).find(reference)
    common.print_result(run, evaluation.evaluate(run, overrides or []), as_json)
