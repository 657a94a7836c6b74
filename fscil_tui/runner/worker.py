"""The process behind --detach: python -m fscil_tui.runner.worker STORE RUN [PLUGIN_AS_JSON]..."""

import sys
from contextlib import suppress
from pathlib import Path

from fscil_tui.errors import InputError, RunError
from fscil_tui.plugins.copies import Pinned, load_pinned
from fscil_tui.runner.execution import execute
from fscil_tui.runner.stopping import Stopped
from fscil_tui.store.store import Store

if __name__ == "__main__":
    store = Store(Path(sys.argv[1]))
    load_pinned(map(Pinned.model_validate_json, sys.argv[3:]))
    with suppress(InputError, RunError, Stopped):  # the run's status and log hold the cause
        execute(store, store.run(sys.argv[2]))
