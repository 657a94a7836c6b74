"""A stderr that outlives its reader, as with `2>&1 | head` or a closed terminal."""

import os
import sys
from typing import Any


class Stderr:
    """A stderr wrapper that, once a write fails, drops the rest and stops a run at a checkpoint."""

    def __init__(self) -> None:
        self._stream, self._is_gone = sys.stderr, False

    def write(self, text: str) -> int:
        """Write and flush. If the stream is gone, ask for a stop as a signal would."""
        try:
            self._stream.write(text)
            self._stream.flush()
        except OSError:
            # Python flushes again as it exits, and would fail with another exit code.
            os.dup2(os.open(os.devnull, os.O_WRONLY), self._stream.fileno())
            self._is_gone = True
        if self._is_gone:
            from fscil_tui.runner.stopping import stop_as_if_signalled

            stop_as_if_signalled()
        return len(text)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)
