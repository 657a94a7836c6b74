from typing import Annotated

import typer

from fscil_tui.cli import common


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
    from fscil_tui.cli.carrying_out import carry_out
    from fscil_tui.runner.launching import prepare_resume

    store = common.open_store(store_path)
    run = store.find(reference)
    prepare_resume(store, run, device, data, queue)
    carry_out(store, run, in_background=detach, as_json=as_json)
