"""Requests to stop: `fscil stop`, Ctrl-C, SIGTERM, SIGUSR1, and a closed terminal or pipe."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from fscil_tui.store.run import Run

Signals = list[int]  # those received so far

# How a scheduler ends a job, and how batch scripts usually ask to be warned of that.
ENDING_SIGNALS = [getattr(signal, name) for name in ("SIGTERM", "SIGUSR1") if hasattr(signal, name)]

_LISTENING: list[Signals] = []


class Stopped(Exception):  # noqa: N818
    """The run stopped where it can be resumed."""


class StopRequest:
    """True once a signal or `fscil stop` has asked the run to stop."""

    def __init__(self, run: Run, signals: Signals) -> None:
        self._file, self._signals = run.stop_file, signals

    def __bool__(self) -> bool:
        return bool(self._signals) or self._file.exists()

    def check(self) -> None:
        if self:
            raise Stopped


@contextmanager
def noting_signals(*others: int) -> Iterator[Signals]:
    """Collect signals, which stop a run at its next checkpoint. A later Ctrl-C stops it at once."""
    received: Signals = []

    def handle(number: int, frame: object) -> None:
        if received and number == signal.SIGINT:
            raise KeyboardInterrupt
        received.append(number)

    in_main = threading.current_thread() is threading.main_thread()
    numbers = {signal.SIGINT, *ENDING_SIGNALS, *_hang_up(), *others} if in_main else ()
    previous = {number: signal.signal(number, handle) for number in numbers}
    _LISTENING.append(received)
    try:
        yield received
    finally:
        _LISTENING.pop()
        for number, handler in previous.items():
            signal.signal(number, handler)


def stop_as_if_signalled() -> None:
    """Ask all work inside `noting_signals` to stop, as SIGTERM would. Other work goes on."""
    for received in _LISTENING:
        if not received:
            received.append(signal.SIGTERM)


def _hang_up() -> list[int]:
    """Return SIGHUP, unless the system lacks it (Windows) or ignores it (nohup)."""
    number = getattr(signal, "SIGHUP", None)
    return [number] if number and signal.getsignal(number) != signal.SIG_IGN else []
