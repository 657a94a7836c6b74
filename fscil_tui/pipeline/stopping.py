"""Requests to stop: `fscil stop`, Ctrl-C and SIGTERM."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from fscil_tui.store.run import Run


class Stopped(Exception):  # noqa: N818
    """The run stopped where it can be resumed."""


class StopRequest:
    def __init__(self, run: Run) -> None:
        self._file = run.stop_file
        self._signalled = False

    def __bool__(self) -> bool:
        return self._signalled or self._file.exists()

    def check(self) -> None:
        if self:
            raise Stopped

    @contextmanager
    def on_signals(self) -> Iterator[None]:
        """A first signal asks for a stop at the next checkpoint; a second one stops at once."""

        def handle(number: int, frame: object) -> None:
            if self._signalled:
                raise KeyboardInterrupt
            self._signalled = True

        in_main = threading.current_thread() is threading.main_thread()
        numbers = (signal.SIGINT, signal.SIGTERM) if in_main else ()
        previous = {number: signal.signal(number, handle) for number in numbers}
        try:
            yield
        finally:
            for number, handler in previous.items():
                signal.signal(number, handler)
