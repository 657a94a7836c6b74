"""Hidden folders beside the runs, for a run that is being made, unpacked or deleted."""

import re
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from fscil_tui.store.store import Store

_OURS = re.compile(r"\.([0-9a-f]{32}|pack-\w+)")


@contextmanager
def hidden_path(store: Store) -> Iterator[Path]:
    """Yield a free path, and then delete whatever lies there.

    Its lock tells it from the folders that killed commands have left, which are deleted first.
    """
    for left in store.runs_folder.glob(".*"):
        if _OURS.fullmatch(left.name):
            with suppress(Timeout, OSError), _owning(store, left):
                pass
    with _owning(store, path := store.runs_folder / f".{uuid.uuid4().hex}"):
        yield path


@contextmanager
def _owning(store: Store, path: Path) -> Iterator[None]:
    lock = store.path / "locks" / f"hidden{path.name}"
    with FileLock(lock, blocking=False):
        try:
            yield
        finally:
            if path.is_symlink():
                path.unlink()
            elif path.exists():
                shutil.rmtree(path)
            lock.unlink(missing_ok=True)
