"""Sharing this host's devices between the runs of a store."""

import time
from collections import Counter
from contextlib import suppress

from fscil_tui.errors import InputError
from fscil_tui.runner.recorder import Recorder
from fscil_tui.runner.stopping import StopRequest
from fscil_tui.store import liveness
from fscil_tui.store.lifecycle import queue_lock
from fscil_tui.store.run import Run
from fscil_tui.store.store import Store

POLL_SECONDS = 1.0


def take_device(
    store: Store, run: Run, candidates: list[str], recorder: Recorder, stop: StopRequest
) -> str:
    """Claim the least busy candidate; a run that waits its turn claims only a free one."""
    announced = False
    while True:
        stop.check()
        if len(candidates) == 1 and not run.info().wait_turn:  # nothing to choose or wait for
            recorder.emit("device", device=candidates[0])
            return candidates[0]
        with queue_lock(store):
            busy, ahead = _competition(store, run, candidates)
            device = min(candidates, key=lambda name: busy[name])
            free = sum(not busy[name] for name in candidates)
            if free > ahead or not run.info().wait_turn:
                recorder.emit("device", device=device)
                return device
        if not announced:
            recorder.phase("waiting", f"waiting for {' or '.join(candidates)} to be free")
            announced = True
        time.sleep(POLL_SECONDS)


def _competition(store: Store, run: Run, candidates: list[str]) -> tuple[Counter[str | None], int]:
    """The runs on each device, and how many older ones are queued for these devices."""
    busy: Counter[str | None] = Counter()
    ahead, ours = 0, run.info()
    for other in map(store.run, store.names()):
        status = other.status()
        if other == run or not liveness.is_local(status.owner):
            continue
        if status.state == "running":
            busy[status.device] += 1
        elif status.state == "queued":
            with suppress(InputError):
                theirs = other.info()
                rival = theirs.device == ours.device or theirs.device in candidates
                if rival and (theirs.created, other.name) < (ours.created, run.name):
                    ahead += 1
    return busy, ahead
