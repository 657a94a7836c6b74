"""The handler that shows the package's logged warnings to the user.

The CLI and the dashboard show them in their own way. In Python they go through `warnings`.
"""

import logging
import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

_OWN_FOLDERS = {Path(__file__).parents[1], Path(logging.__file__).parent}


def warn_caller(message: str) -> None:
    """Issue a Python warning at the user's own line, since Python shows one for each line."""
    frame, level = sys._getframe(), 1
    while frame.f_back and _OWN_FOLDERS.intersection(Path(frame.f_code.co_filename).parents):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, stacklevel=level)


class _Handler(logging.Handler):
    show: Callable[[str], object] = staticmethod(warn_caller)

    def emit(self, record: logging.LogRecord) -> None:
        self.show(record.getMessage())


_HANDLER = _Handler(logging.WARNING)


def install() -> None:
    """Add the handler, once. A plug-in imports the API under the CLI, so both may call this."""
    logging.getLogger("fscil_tui").addHandler(_HANDLER)


@contextmanager
def showing_warnings(show: Callable[[str], object]) -> Iterator[None]:
    """Pass each warning to `show` during the block, and to nothing else."""
    install()
    outer, _HANDLER.show = _HANDLER.show, show
    try:
        yield
    finally:
        _HANDLER.show = outer
