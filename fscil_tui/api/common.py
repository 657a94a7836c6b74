"""Helpers that the API's functions share."""

import os
import sys
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path

from fscil_tui.store.store import Store

AnyPath = str | os.PathLike[str]


def open_store(path: AnyPath | None) -> Store:
    return Store(Path(path or os.environ.get("FSCIL_STORE") or "store").expanduser().absolute())


def gradients_on() -> AbstractContextManager[object]:
    """Switch gradients on for a block, since a notebook may have switched them off."""
    torch = sys.modules.get("torch")
    return torch.enable_grad() if torch else nullcontext()


def tell(line: str) -> None:
    print(line, file=sys.stderr, flush=True)
