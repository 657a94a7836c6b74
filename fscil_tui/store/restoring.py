"""The hook that extracts a packed run's missing features when they are first read.

The store cannot load the model and the images itself, so an interface supplies the function.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from fscil_tui.store.run import Run

Restore = Callable[["Run"], None]

RESTORE: ContextVar[Restore | None] = ContextVar("restore", default=None)


@contextmanager
def restoring_with(restore: Restore | None) -> Iterator[None]:
    """Make `stored_features` call `restore` for a run that has only its outline."""
    token = RESTORE.set(restore)
    try:
        yield
    finally:
        RESTORE.reset(token)
