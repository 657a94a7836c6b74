"""What the API's functions share."""

import os
from pathlib import Path

from fscil_tui.store.store import Store

AnyPath = str | os.PathLike[str]


def open_store(path: AnyPath | None) -> Store:
    return Store(Path(path or os.environ.get("FSCIL_STORE") or "store").expanduser().absolute())
