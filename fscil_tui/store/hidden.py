"""Hidden folders beside the runs, for a run that is being made, unpacked or deleted."""

import re
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from fscil_tui.files import locked
from fscil_tui.store.store import Store

_HIDDEN_NAME = re.compile(r"\.([0-9a-f]{32}|pack-\w+)")


@contextmanager
def hidden_path(store: Store) -> Iterator[Path]:
    """Yield a free hidden path, and delete it afterwards.

    Its lock tells it from the folders that killed commands have left, which are deleted first.
    """
    for left in store.runs_folder.glob(".*"):
        if _HIDDEN_NAME.fullmatch(left.name):
            with suppress(OSError), _lock_then_delete(store, left):  # TimeoutError if in use
                pass
    with _lock_then_delete(store, path := store.runs_folder / f".{uuid.uuid4().hex}"):
        yield path


@contextmanager
def _lock_then_delete(store: Store, path: Path) -> Iterator[None]:
    lock = store.path / "locks" / f"hidden{path.name}"
    with locked(lock, timeout=0):
        try:
            yield
        finally:
            if path.is_symlink():
                path.unlink()
            elif path.exists():
                shutil.rmtree(path)
            lock.unlink(missing_ok=True)
