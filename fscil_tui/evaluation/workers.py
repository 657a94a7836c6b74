"""Spreading slow work, such as draws or a grid's cells, over the cores in worker processes.

The work starts in this process, and workers take over the rest only if that turns out to be long.
They are not forked, because CUDA and torch's autograd do not survive that.
"""

import logging
import os
import shutil
import signal
import threading
import time
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import BrokenExecutor, Future
from contextlib import closing, suppress
from contextvars import ContextVar
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any, TypeVar

from fscil_tui import plugins
from fscil_tui.errors import InputError, RunError
from fscil_tui.evaluation.global_generators import GlobalGenerators
from fscil_tui.memory import free_memory
from fscil_tui.plugins.files import PluginFile

if TYPE_CHECKING:
    from fscil_tui.evaluation.shared_pickle import SharedPickle

logger = logging.getLogger(__name__)

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")

VARIABLE = "FSCIL_WORKERS"
SECONDS_WORTH_WORKERS = 3.0  # of work that is left
POLL_SECONDS = 0.1
MEMORY_MARGIN = 1.5  # a worker is taken to need so many times what this process has
WORKER_ENVIRONMENT = {
    **{f"{each}_NUM_THREADS": "1" for each in ("OMP", "MKL", "OPENBLAS")},
    "CUDA_VISIBLE_DEVICES": "",  # or a plug-in could fill a GPU with one context for each core
    "PYTHONSAFEPATH": "1",  # or a file in the current folder could stand in for a module
    "LOKY_MAX_MEMORY_LEAK_SIZE": "1e15",  # loky would take mapped features for a leak
    plugins.VARIABLE: "",
}
_IS_SPREAD = ContextVar("is spread", default=False)


def outcomes(
    task: Callable[[Item], Outcome],
    items: Sequence[Item],
    *,
    here: Callable[[Item], Outcome] | None = None,
    plug_in: str | None = None,
    spread: bool = True,
) -> Generator[Outcome, None, None]:
    """Yield `task(item)` for each item in order. Closing the generator ends any workers.

    The task is pickled while it runs, so it must not change itself. What fails in a worker is done
    again in this process, where it raises its own error.

    Args:
        here: Takes the task's place in this process.
        plug_in: The name of the user's code that the task runs. Each item then starts from the same
            state of the global random generators. The code may have other state that no worker
            gets, so the workers are used only if they repeat one of this process's outcomes.
        spread: If false, this starts no workers, and an item's own work may start some.
    """
    here, is_trusted = here or task, plug_in is None
    if plug_in:
        task, here = (partial(_rewinding, GlobalGenerators.now(), each) for each in (task, here))
    if not spread or len(items) < 2 or _workers_from_env() == 1 or _IS_SPREAD.get():
        yield from map(here, items)
        return
    with closing(_Workers(task, items)) as workers:
        for index, item in enumerate(items):
            future = workers.advance_to(index)
            if future and is_trusted and not future.exception():
                yield future.result()
                continue
            outcome = _without_workers(here, item)
            if future and (
                cause := _worker_fault(future, outcome, None if is_trusted else plug_in)
            ):
                workers.give_up(cause)
            is_trusted |= future is not None
            yield outcome


def _worker_fault(future: Future[Any], outcome: object, plug_in: str | None) -> str | None:
    """Return any reason to drop the workers, given an item done both there and here."""
    if isinstance(error := future.exception(), BrokenExecutor):
        return "a worker was killed, perhaps for lack of memory"
    if plug_in and error:
        return f"{plug_in} fails in a worker ({error})"
    if plug_in and future.result() != outcome:
        return (
            f"{plug_in} gives other numbers in a worker. Keep all its state in the learner, and "
            "seed its generators with model.seed"
        )
    return None


def usable_cores() -> int:
    """Count the cores that this process may use, also under taskset, a container or Slurm."""
    if chosen := _workers_from_env():
        return chosen
    from loky import cpu_count

    granted = os.environ.get("SLURM_CPUS_PER_TASK") or os.environ.get("SLURM_CPUS_ON_NODE")
    return int(min(cpu_count(), int(granted or cpu_count())))


def _workers_from_env() -> int | None:
    text = os.environ.get(VARIABLE, "").strip()
    if text and not (text.isdecimal() and int(text) > 0):
        raise InputError(f"${VARIABLE} should be a whole number from 1 up, not {text!r}")
    return int(text) if text else None


def _rewinding(start: GlobalGenerators, task: Callable[[Item], Outcome], item: Item) -> Outcome:
    """Call `task(item)`, resetting the global random generators before and after."""
    start.rewind()
    try:
        return task(item)
    finally:
        start.rewind()  # so that later work does not depend on which items were done here


def _without_workers(task: Callable[[Item], Outcome], item: Item) -> Outcome:
    """Run the task on one item, and forbid it to start workers of its own."""
    token = _IS_SPREAD.set(True)
    try:
        return task(item)
    finally:
        _IS_SPREAD.reset(token)


class _Workers:
    """A thread that watches the pace of the work, and starts and ends the worker processes."""

    def __init__(self, task: Callable[[Any], Any], items: Sequence[Any]) -> None:
        self._task, self._items, self._index = task, items, 0
        self._futures: dict[int, Future[Any]] = {}
        self._failure: Exception | None = None
        self._closed = threading.Event()
        self._thread = threading.Thread(target=self._start_pool_if_slow, daemon=True)
        self._thread.start()

    def advance_to(self, index: int) -> Future[Any] | None:
        """Note that the work has reached this item, and return its future if workers have it."""
        self._index = index
        if failure := self._failure:
            self.give_up(f"workers cannot be started ({type(failure).__name__}: {failure})")
        return self._futures.pop(index, None)

    def give_up(self, cause: str) -> None:
        logger.warning("going on in one process: %s", cause)
        self.close()

    def close(self) -> None:
        self._closed.set()
        self._thread.join()
        self._futures, self._failure = {}, None

    def _start_pool_if_slow(self) -> None:
        started = time.monotonic()
        while not self._closed.wait(POLL_SECONDS):
            left, elapsed = len(self._items) - self._index - 1, time.monotonic() - started
            if left * elapsed / (self._index + 1) > SECONDS_WORTH_WORKERS:
                try:
                    if count := _worker_count(left):
                        self._serve(count)
                except Exception as error:
                    self._failure = error
                return

    def _serve(self, count: int) -> None:
        """Start the workers, and once one is ready give them all items after the current one."""
        from multiprocessing import resource_tracker

        from loky import ProcessPoolExecutor

        from fscil_tui.evaluation.shared_pickle import SharedPickle

        with TemporaryDirectory(prefix="fscil-") as folder:
            shared = SharedPickle.write(self._task, Path(folder) / "task")
            files = [each.file for each in plugins.loaded()]
            pool = ProcessPoolExecutor(
                count,
                initializer=_start_worker,
                initargs=(os.getpid(), shared, files),
                env=WORKER_ENVIRONMENT,
            )
            try:
                # Workers inherit this thread's mask, and so leave these signals to their parent.
                # Starting the tracker would clear the mask.
                resource_tracker.ensure_running()
                signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT, signal.SIGTERM])
                ready = pool.submit(_preload_task)
                while not ready.done():
                    if self._closed.wait(POLL_SECONDS / 10):
                        return
                ready.result()
                indices = range(self._index + 1, len(self._items))
                self._futures = {each: pool.submit(_work, self._items[each]) for each in indices}
                self._closed.wait()
            finally:
                pool.shutdown(kill_workers=True)


def _worker_count(items: int) -> int:
    """Return how many workers the cores, items and memory allow, or 0 if there is no gain."""
    import psutil

    fitting = int(free_memory() / (MEMORY_MARGIN * psutil.Process().memory_info().rss))
    return min(most, items) if (most := min(usable_cores(), fitting)) > 1 else 0


# The rest runs in a worker.

_WORKER_INPUTS: list[tuple["SharedPickle", list[PluginFile]]] = []


def _start_worker(parent: int, shared: "SharedPickle", files: list[PluginFile]) -> None:
    def end_with_parent() -> None:
        while os.getppid() == parent:
            time.sleep(5 * POLL_SECONDS)
        shutil.rmtree(shared.path.parent, ignore_errors=True)
        os._exit(1)

    _WORKER_INPUTS.append((shared, files))
    threading.Thread(target=end_with_parent, daemon=True).start()
    with suppress(Exception):  # `_preload_task` raises it again, and that reaches the parent
        _load_shared_task()


@cache
def _load_shared_task() -> Any:
    shared, files = _WORKER_INPUTS[0]
    for file in files:
        plugins.load_file(file)
    return shared.load()


def _preload_task() -> None:
    _load_shared_task()


def _work(item: object) -> Any:
    try:
        return _without_workers(_load_shared_task(), item)
    except Exception as error:  # a plug-in's own may not survive pickling
        raise RunError(f"{type(error).__name__}: {error}") from None
