"""Choosing a device for a run, and waiting for one, on a host that others use too.

The store says where its own runs are and which ones wait. NVML says what else is on a card.
"""

import json
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache

from fscil_tui.errors import InputError
from fscil_tui.gpus import Device, gpu_load, least_busy_first
from fscil_tui.memory import gibibytes
from fscil_tui.recipe.loading import load_recipe
from fscil_tui.runner.recorder import Recorder
from fscil_tui.runner.stopping import StopRequest
from fscil_tui.store import liveness
from fscil_tui.store.lifecycle import queue_lock
from fscil_tui.store.records import LIVE
from fscil_tui.store.run import Run
from fscil_tui.store.store import Store

POLL_SECONDS = 1.0
NEARLY_EMPTY = 0.9  # the free share of a card at which nothing is gained by waiting for more
_LIST_DEVICES = (
    "import json, sys; from fscil_tui.training.device import candidate_devices; "
    "print(json.dumps(list(map(vars, candidate_devices(sys.argv[1])))))"
)


def candidates_for(store: Store, run: Run, request: str) -> list[Device]:
    """List the devices that fit `request`. A queued run asks a subprocess: torch holds 600 MB."""
    if request == "cpu":
        return [Device(request)]
    others = (store.run(name) for name in store.names() if name != run.name)
    if run.info().wait_turn and any(other.status().state in LIVE for other in others):
        command = [sys.executable, "-P", "-c", _LIST_DEVICES, request]
        asked = subprocess.run(command, capture_output=True, text=True)
        if asked.returncode == 0:
            return [Device(**each) for each in json.loads(asked.stdout.splitlines()[-1])]
    from fscil_tui.training.device import candidate_devices

    return candidate_devices(request)


def take_device(
    store: Store, run: Run, candidates: list[Device], recorder: Recorder, stop: StopRequest
) -> str:
    """Claim the least busy candidate, and return its name.

    A run with --queue claims only one that has room for it, and none of the store's other runs.
    """

    def claim(device: Device) -> str:
        recorder.emit("device", device=device.name, gpu_uuid=device.uuid)
        return device.name

    stop.check()
    if not run.info().wait_turn:
        if len(candidates) == 1:
            return claim(candidates[0])
        with queue_lock(store):
            return claim(least_busy_first(candidates, _competition(store, [run])[0])[0])
    need, last_message = cache(lambda: _bytes_needed(run, candidates[0])), ""
    while True:
        with queue_lock(store):
            free = _free_devices(store, [run], candidates)
        # The first estimate takes seconds, for which the lock is not held.
        roomy = [each for each in free if _has_room(each, need)]
        if roomy:
            with queue_lock(store):
                for device in _free_devices(store, [run], candidates):
                    if device in roomy:
                        return claim(device)
        lacks_room = free and not roomy
        message = _no_room_message(free, need()) if lacks_room else _waiting_message(candidates)
        if message != last_message:
            keys = [each.key for each in candidates]
            recorder.emit("phase", name="waiting", text=(last_message := message), waits_for=keys)
        time.sleep(POLL_SECONDS)
        stop.check()


def wait_for_all(
    store: Store,
    runs: Sequence[Run],
    devices: list[Device],
    is_wanted: Callable[[], bool],
    tell: Callable[[str], None],
) -> None:
    """Wait until a sweep's devices have none of the store's other runs, and one has room."""
    last_message = ""
    while runs and is_wanted():
        with queue_lock(store):
            is_turn = len(_free_devices(store, runs, devices)) == len(set(devices))
        if is_turn and any(map(_has_room, devices)):
            return
        message = _no_room_message(devices, None) if is_turn else _waiting_message(devices, "and")
        if message != last_message:
            tell(last_message := message)
        time.sleep(POLL_SECONDS)


def devices_with_room(devices: list[Device], tell: Callable[[str], None]) -> list[Device]:
    """Return the cards that are not crowded, or else the emptiest one."""
    if not (kept := list(filter(_has_room, devices))):
        emptiest = least_busy_first(devices)[0]
        tell(f"others hold over half of each card's memory; taking the emptiest, {emptiest.name}")
        return [emptiest]
    for device in devices:
        if device not in kept:
            tell(f"leaving out {device.name}, since others hold over half of its memory")
    return kept


def _has_room(device: Device, need: Callable[[], int | None] = lambda: None) -> bool:
    """Whether `need()` bytes are free on the card, or half of it if the need is not known."""
    load = gpu_load(device.uuid)
    if load is None or load.free >= NEARLY_EMPTY * load.total:
        return True
    return not load.is_crowded if (needed := need()) is None else load.free >= needed


def _bytes_needed(run: Run, device: Device) -> int | None:
    from fscil_tui.training.memory_needs import card_memory

    return card_memory(load_recipe(run.recipe_file), device.name)


def _waiting_message(devices: Sequence[Device], conjunction: str = "or") -> str:
    return f"waiting for {f' {conjunction} '.join(each.name for each in devices)} to be free"


def _no_room_message(devices: Sequence[Device], needed: int | None) -> str:
    amount = "half of the" if needed is None else f"{gibibytes(needed)} of"
    names = " or ".join(sorted(each.name for each in devices))
    return f"waiting for {amount} memory on {names}, which others are using"


def _free_devices(store: Store, runs: Sequence[Run], candidates: list[Device]) -> list[Device]:
    """List the devices that this store's runs leave free, less one for each older queued run."""
    busy, ahead = _competition(store, runs)
    free = least_busy_first([each for each in dict.fromkeys(candidates) if not busy[each.key]])
    for keys in ahead:
        # A run that has only just started has yet to say what it waits for.
        if taken := next((each for each in free if each.key in keys or not keys), None):
            free.remove(taken)
    return free


def _competition(store: Store, runs: Sequence[Run]) -> tuple[Counter[str], list[list[str]]]:
    """Count the store's other runs on each device, and list what its older queued ones wait for."""
    busy, ahead, own = Counter[str](), [], {each.name for each in runs}
    our_place = (runs[0].info().created, runs[0].name)
    for other in map(store.run, store.names()):
        status = other.status()
        if other.name in own or not liveness.is_local(status.owner):
            continue
        if status.state == "running":
            busy[status.gpu_uuid or status.device or ""] += 1
        elif status.state == "queued":
            with suppress(InputError):
                if (place := (other.info().created, other.name)) < our_place:
                    ahead.append((place, status.waits_for))
    return busy, [keys for _, keys in sorted(ahead)]
