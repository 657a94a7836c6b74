"""Every change of a run's state is made here.

    create -> queued -> running -> done
                |          |
                +----------+----> stopped, failed -> (resume) -> queued

`died` and `damaged` are never written: `Run.status` finds them. A sweep's queued run is first "in
line" in the name of whoever will start it, until one worker takes it.
"""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import Literal

from fscil_tui.errors import InputError
from fscil_tui.files import locked, write_text
from fscil_tui.setting import Setting
from fscil_tui.store import liveness
from fscil_tui.store.hidden import hidden_path
from fscil_tui.store.names import check_name
from fscil_tui.store.records import LIVE, Owner, RunInfo, State, Status
from fscil_tui.store.run import Run
from fscil_tui.store.store import Store

Ending = Literal["done", "stopped", "failed"]
IsMine = Callable[[Owner], bool]

IN_LINE = "in line"  # the phase of a sweep's run that no process has taken yet
STATUS_SECONDS = 0.25


def create(store: Store, info: RunInfo, recipe_text: str, name: str | None, stem: str) -> Run:
    """Make a queued run called `name`, or else `stem` with the first free number."""
    check_name(stem if name is None else name)
    with _hidden_draft_run(store, info, recipe_text) as draft:
        Status(state="queued", owner=liveness.owner_of()).write(draft.status_file)
        return _publish(store, draft, [name] if name else (f"{stem}-{n}" for n in count(1)))


@contextmanager
def creating_finished(store: Store, info: RunInfo, recipe_text: str, name: str) -> Iterator[Run]:
    """Yield a hidden run to fill, and name it afterwards, so a kill leaves no partial run."""
    check_name(name)
    with _hidden_draft_run(store, info, recipe_text) as draft:
        yield draft
        Status(state="done", progress=1.0).write(draft.status_file)
        _publish(store, draft, [name])


def detach_from_origin(run: Run) -> None:
    """Clear the owner and the data folder of a run that came from another store."""
    run.info().model_copy(update={"data_folder": None}).write(run.info_file)
    status = Status.read(run.status_file)
    status.state, status.owner = "stopped" if status.state in LIVE else status.state, None
    status.write(run.status_file)


def adopt(store: Store, run: Run) -> None:
    """Move a whole run into the store, from a hidden folder on the same disk."""
    _publish(store, run, [run.name])


def check_resumable(run: Run) -> None:
    if (state := run.status().state) in LIVE:
        raise InputError(f"{run.name} is already {state}")


def reopen(run: Run, info: RunInfo) -> None:
    """Store a resumed run's new info, and drop any request to stop it."""
    info.write(run.info_file)
    run.stop_file.unlink(missing_ok=True)


def record_setting(run: Run, setting: Setting) -> None:
    """Update the run's setting. Only the loaded images tell whether they are an altered copy."""
    if (info := run.info()).setting != setting:
        info.model_copy(update={"setting": setting}).write(run.info_file)


def record_source(run: Run, source: Run | None) -> None:
    """Record the run whose model this one will reuse, if any."""
    reference = source.reference() if source else None
    if (info := run.info()).model_from != reference:
        info.model_copy(update={"model_from": reference}).write(run.info_file)


def hand_over(run: Run, owner: Owner) -> None:
    """Queue the run for the starting process that will execute it."""
    _set_state(run, "queued", owner=owner)


class RunLock:
    """Held by the process that executes a run, and the only way to change its live status.

    The holder may change the progress in `status`, and then calls `save`.
    """

    def __init__(self, run: Run) -> None:
        kept = run.status().model_dump(
            include={"progress", "epoch", "epochs", "losses", "accuracy"}
        )
        self.status = Status(state="queued", owner=liveness.owner_of(), **kept)
        self._file, self._saved = run.status_file, 0.0

    def begin_on(self, device: str, gpu_uuid: str | None) -> None:
        """Mark the run as running on `device`, without saving the status yet."""
        self.status.state, self.status.phase, self.status.waits_for = "running", "starting", []
        self.status.device, self.status.gpu_uuid = device, gpu_uuid

    def end(self, state: Ending, message: str) -> None:
        self.status.state, self.status.message, self.status.seconds_left = state, message, None

    def save(self, *, urgent: bool) -> None:
        if urgent or time.monotonic() - self._saved > STATUS_SECONDS:
            self.status.write(self._file, durable=self.status.state not in LIVE)
            self._saved = time.monotonic()


@contextmanager
def owning(run: Run) -> Iterator[RunLock]:
    """Lock the run for this process, and drop any request to stop it afterwards."""
    with run.claimed():
        try:
            yield RunLock(run)
        finally:
            with suppress(OSError):
                run.stop_file.unlink()


def request_stop(store: Store, run: Run) -> None:
    if (state := run.status().state) not in LIVE:
        raise InputError(f"{run.name} is not running; its state is {state}")
    if not leave_line(store, run):
        run.stop_file.touch()


def stop_own(run: Run) -> None:
    """Ask a run of this process to stop at its next checkpoint."""
    run.stop_file.touch()


def queue_lock(store: Store) -> AbstractContextManager[None]:
    """Return the lock to hold while deciding who starts which run."""
    return locked(store.path / "locks" / "devices")


def put_in_line(run: Run, owner: Owner, waits_for: Sequence[str] = ()) -> None:
    """Queue a sweep's run for the devices with these keys. The caller holds the queue's lock."""
    _set_state(run, "queued", phase=IN_LINE, owner=owner, waits_for=waits_for)


def line_up_again(store: Store, runs: Iterable[Run], states: Sequence[State]) -> None:
    """Requeue this Slurm job's runs that are in one of `states`."""
    me = liveness.owner_of()
    with queue_lock(store):
        for run in runs:
            status = run.status()
            if status.state in states and status.owner and status.owner.job == me.job:
                put_in_line(run, me)


def is_in_line(run: Run, is_mine: IsMine = lambda owner: True) -> bool:
    """Tell whether the run is queued for a worker, under an owner that `is_mine` accepts."""
    status = run.status()
    waits = (status.state, status.phase) == ("queued", IN_LINE)
    return waits and status.owner is not None and is_mine(status.owner)


def take_from_line(store: Store, run: Run, is_mine: IsMine) -> bool:
    """Claim a run that is in line, and return whether this process got it."""
    with queue_lock(store):
        if waits := is_in_line(run, is_mine):
            _set_state(run, "queued", phase="starting", owner=liveness.owner_of())
        return waits


def leave_line(store: Store, run: Run, message: str = "") -> bool:
    """Stop a run that is in line, and say whether it was."""
    with queue_lock(store):
        if waits := is_in_line(run):
            _set_state(run, "stopped", message=message)
        return waits


def remove(store: Store, run: Run) -> None:
    if run.status().state in LIVE:
        raise InputError(f"{run.name} is still going; stop it first with: {run.command('stop')}")
    with hidden_path(store) as doomed, run.claimed():
        run.path.rename(doomed)  # readers see the whole run or none of it


def _set_state(
    run: Run,
    state: State,
    *,
    phase: str = "",
    owner: Owner | None = None,
    message: str = "",
    waits_for: Sequence[str] = (),
) -> None:
    status = run.status()
    status.waits_for = list(waits_for)
    status.state, status.phase, status.message = state, phase, message
    status.owner, status.seconds_left = owner or status.owner, None
    status.write(run.status_file)


@contextmanager
def _hidden_draft_run(store: Store, info: RunInfo, recipe_text: str) -> Iterator[Run]:
    with hidden_path(store) as path:
        path.mkdir(parents=True)
        info.write((draft := Run(path)).info_file)
        write_text(draft.recipe_file, recipe_text)
        yield draft


def _publish(store: Store, draft: Run, candidates: Iterable[str]) -> Run:
    """Move the draft into the store under the first of `candidates` that is free."""
    for name in candidates:
        if _move_unless_taken(draft.path, store.run(name).path):
            return store.run(name)
    raise InputError(f"a run called {name!r} exists; choose another --name, or remove it")


def _move_unless_taken(source: Path, target: Path) -> bool:
    try:
        source.rename(target)  # fails on a folder that holds anything
    except OSError:
        if target.exists():
            return False
        raise
    return True
