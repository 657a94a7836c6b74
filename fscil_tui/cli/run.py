from typing import Annotated

import typer

from fscil_tui.cli import common
from fscil_tui.errors import InputError


def run(
    recipe: common.RecipeArgument,
    overrides: common.OverridesArgument = None,
    name: Annotated[str | None, typer.Option(help="A name for the run.")] = None,
    seed: Annotated[int | None, typer.Option(help="The training seed; short for seed=S.")] = None,
    device: Annotated[str, typer.Option(help="auto, cpu, mps, cuda or cuda:N.")] = "auto",
    checkpoint: Annotated[
        str | None,
        typer.Option(
            metavar="FILE",
            help="Skip base training, and take these weights. 'reference' is our own full run's.",
        ),
    ] = None,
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
    """Train on the base classes, cache the features and run the sessions."""
    from fscil_tui.cli.carrying_out import carry_out
    from fscil_tui.recipe.yaml_text import dump_inline
    from fscil_tui.runner.launching import Launch, create_run
    from fscil_tui.store import lifecycle

    store = common.open_store(store_path)
    words = list(overrides or [])
    if seed is not None:
        words.append(f"seed={seed}")
    if checkpoint is not None:
        words.append(f"checkpoint={dump_inline(checkpoint)}")
    created = create_run(store, Launch(recipe, words, name, device, data, base_only, queue))
    try:
        carry_out(store, created, in_background=detach, as_json=as_json)
    except InputError:
        if not created.checkpoint_file.exists():  # nothing to keep, so free the name
            lifecycle.remove(store, created)
        raise
