import gc
import os
import sys
from pathlib import Path

from fscil_tui.cli import common
from fscil_tui.errors import InputError
from fscil_tui.store.restoring import restoring_with


def dashboard(
    store_path: common.StoreOption = common.DEFAULT_STORE,
    data: common.DataOption = None,
    plugin: common.PluginOption = None,
) -> None:
    """Launch, watch and compare runs. The same as `fscil` alone."""
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        raise InputError("the dashboard needs a terminal; `fscil --help` lists the other commands")
    # What start-up builds lives until the end. Collecting it delays the first paint, then keys.
    gc.disable()
    from fscil_tui.dashboard.app import Dashboard

    application = Dashboard(common.open_store(store_path), data, _plugin_files())
    gc.freeze()
    gc.enable()
    with restoring_with(None):  # that would block the screen, so it is left to a command
        application.run()


def _plugin_files() -> list[Path]:
    if not (os.environ.get("FSCIL_PLUGINS") or "fscil_tui.plugins" in sys.modules):
        return []  # that module imports the schema, which would delay the first paint
    from fscil_tui import plugins

    plugins.load_from_environment()
    return [each.file.path for each in plugins.loaded()]
