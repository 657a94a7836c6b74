import gc
import sys

from fscil_tui.cli import common
from fscil_tui.errors import InputError


def dashboard(
    store_path: common.StoreOption = common.DEFAULT_STORE, data: common.DataOption = None
) -> None:
    """Launch, watch and compare runs. The same as `fscil` alone."""
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        raise InputError("the dashboard needs a terminal; `fscil --help` lists the other commands")
    # What start-up builds lives until the end. Collecting it delays the first paint, then keys.
    gc.disable()
    from fscil_tui.dashboard.app import Dashboard

    application = Dashboard(common.open_store(store_path), data)
    gc.freeze()
    gc.enable()
    application.run()
