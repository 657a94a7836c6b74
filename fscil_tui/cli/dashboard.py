import codecs
import gc
import os
import signal
import sys
import threading
import time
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
    if not all(stream.isatty() for stream in (sys.stdin, sys.stdout, sys.stderr)):
        raise InputError("the dashboard needs a terminal; `fscil --help` lists the other commands")
    if codecs.lookup(sys.stderr.encoding).name != "utf-8":  # Textual draws on stderr
        raise InputError(
            f"the dashboard draws in UTF-8, and your locale has {sys.stderr.encoding}"
            "; set your terminal to UTF-8, and start it with: LC_ALL=C.UTF-8 fscil"
        )
    threading.Thread(target=_end_with_the_terminal, daemon=True).start()
    # What start-up builds lives until the end. Collecting it delays the first paint, then keys.
    gc.disable()
    from fscil_tui.dashboard.app import Dashboard

    application = Dashboard(common.open_store(store_path), data, _plugin_files())
    gc.freeze()
    gc.enable()
    with restoring_with(None):  # that would block the screen, so it is left to a command
        application.run()


def _end_with_the_terminal() -> None:
    """Exit once the terminal is gone. Not every terminal sends SIGHUP, and Textual would spin."""
    while os.isatty(0):
        time.sleep(1)
    os._exit(128 + signal.SIGHUP)  # an orderly exit would block on the terminal; runs go on


def _plugin_files() -> list[Path]:
    if not (os.environ.get("FSCIL_PLUGINS") or "fscil_tui.plugins" in sys.modules):
        return []  # that module imports the schema, which would delay the first paint
    from fscil_tui import plugins

    plugins.load_from_environment()
    return [each.file.path for each in plugins.loaded()]
