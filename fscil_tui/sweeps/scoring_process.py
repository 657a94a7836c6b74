"""Scoring a run in a process of its own, so that the other runs on its GPU go on training.

A thread would not do: sessions hold the GIL, and draw from torch's one generator.
"""

import multiprocessing
from collections.abc import Callable, Generator
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path
from tempfile import TemporaryDirectory

from fscil_tui.evaluation.stored_runs import evaluate
from fscil_tui.plugins.copies import Pinned, load_pinned, pin_loaded
from fscil_tui.runner.stopping import StopRequest, noting_signals
from fscil_tui.sessions.metrics import SessionMetrics
from fscil_tui.store.run import Run
from fscil_tui.store.sweeps import Sweep
from fscil_tui.sweeps.cells import score_cells


def score_in_subprocess(
    sweep: Sweep, run: Run, patience: Callable[[], float], stop: StopRequest
) -> Generator[None, None, list[SessionMetrics]]:
    """Score the run in a new process, yielding every `patience()` seconds until that ends."""
    context = multiprocessing.get_context("spawn")  # CUDA does not survive a fork
    receiver, sender = context.Pipe(duplex=False)
    with TemporaryDirectory() as folder, receiver:
        arguments = (sweep, run, pin_loaded(Path(folder)), sender)
        with sender:
            (process := context.Process(target=_score_and_send, args=arguments)).start()
        try:
            while not receiver.poll(patience()):
                stop.check()
                yield
            sessions: list[SessionMetrics] = receiver.recv()
        except EOFError:  # it was killed
            sessions = []
        finally:
            process.terminate()
    return sessions


def _score_and_send(sweep: Sweep, run: Run, plugins: list[Pinned], sender: Connection) -> None:
    sessions: list[SessionMetrics] = []
    # The worker does again whatever is left undone, and then reports the cause.
    with noting_signals() as signals, suppress(Exception):
        stop, found = StopRequest(run, signals), []

        def on_session(number: int, metrics: SessionMetrics) -> None:
            found.append(metrics)
            stop.check()

        load_pinned(plugins)
        if not run.headline_number():
            evaluate(run, base_only=run.info().base_only, on_session=on_session)
        sessions = found
        score_cells(sweep, run, stop)
    with suppress(OSError):  # the worker has stopped
        sender.send(sessions)
