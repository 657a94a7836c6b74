"""Who extracts the features of a run that was packed without them, when they are first read.

That needs the model and the images, which the store cannot load. So an interface names a function.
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
    """During the block, `stored_features` calls this for a run that has only its outline."""
    token = RESTORE.set(restore)
    try:
        yield
    finally:
        RESTORE.reset(token)
