"""Keeping a worker process on each device for as long as runs are in line."""

import math
import subprocess
from collections.abc import Callable
from pathlib import Path
from typing import Self

from pydantic import BaseModel

from fscil_tui.gpus import Device
from fscil_tui.plugins.copies import Pinned, pin_loaded
from fscil_tui.runner.device_queue import devices_with_room, wait_for_all
from fscil_tui.runner.launching import check_device_name, start_process
from fscil_tui.runner.reuse import unfinished_source
from fscil_tui.runner.stopping import Signals
from fscil_tui.store import liveness
from fscil_tui.store.lifecycle import is_in_line, leave_line, put_in_line, queue_lock
from fscil_tui.store.records import Owner
from fscil_tui.store.run import Run
from fscil_tui.store.store import Store
from fscil_tui.store.sweeps import Sweep


class Order(BaseModel):
    """What a worker process is told to do.

    With a keeper, it works on the one device for that process. Without, it is the keeper, and
    starts a worker for each of the devices.
    """

    store: str
    sweep: str
    devices: list[Device]
    per_gpu: int | None
    most: int = 1
    wait_turn: bool = False
    keeper: Owner | None = None
    plugins: list[Pinned] = []

    @property
    def log_file(self) -> Path:
        return Store(Path(self.store)).sweep_file(self.sweep).with_suffix(".log")

    def start(self) -> subprocess.Popen[bytes]:
        """Start a worker process that carries out this order."""
        return start_process("sweeps.worker", [self.model_dump_json()], self.log_file)


def device_names(request: str) -> list[str]:
    names = [name.strip() for name in request.split(",")]
    for name in names:
        check_device_name(name)
    return names


def devices_for(request: str) -> list[Device]:
    """Resolve comma-separated device names. `auto` and `cuda` mean every GPU."""
    if set(names := device_names(request)) == {"cpu"}:
        return list(map(Device, names))
    from fscil_tui.training.device import candidate_devices

    return [device for name in names for device in candidate_devices(name)]


def detach(
    store: Store,
    sweep: Sweep,
    runs: list[Run],
    devices: list[Device],
    per_gpu: int | None,
    wait_turn: bool = False,
) -> None:
    """Start a background worker for the sweep, and queue `runs` for it."""
    if runs:
        with queue_lock(store):
            pins = pin_loaded(store.sweep_plugins_folder)
            order = Order(
                store=str(store.path),
                sweep=sweep.name,
                devices=devices,
                per_gpu=per_gpu,
                wait_turn=wait_turn,
                plugins=pins,
            )
            keeper = liveness.owner_of(order.start().pid)
            for run in runs:
                put_in_line(run, keeper, [each.key for each in devices])


def take_turn(
    store: Store,
    runs: list[Run],
    devices: list[Device],
    signals: Signals,
    tell: Callable[[str], None],
    *,
    wait: bool,
) -> list[Device]:
    """Return the devices to use. With `wait`, first wait for them or for a stop."""
    if wait:
        wait_for_all(store, runs, devices, lambda: not signals and any(map(is_in_line, runs)), tell)
    return devices if signals else devices_with_room(devices, tell)


class Workers:
    """A sweep's worker processes, one a device. A crashed one is replaced, and its runs die."""

    def __init__(
        self,
        store: Store,
        sweep: Sweep,
        runs: list[Run],
        devices: list[Device],
        per_gpu: int | None,
    ) -> None:
        self.store, self.runs, self.me = store, runs, liveness.owner_of()
        waiting = len(in_line := self._queued_runs())
        ready = sum(unfinished_source(run) is None for run in in_line)
        pins = pin_loaded(store.sweep_plugins_folder) if waiting else []
        self.orders = [
            Order(
                store=str(store.path),
                sweep=sweep.name,
                devices=[device],
                per_gpu=per_gpu,
                most=math.ceil(max(ready, 1) / len(devices)),
                keeper=self.me,
                plugins=pins,
            )
            for device in devices[:waiting]
        ]
        self.processes = [order.start() for order in self.orders]
        self.in_line_at_start = [waiting] * len(self.orders)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        """Stop the runs at a checkpoint, or at once on a second Ctrl-C."""
        broken = any(process.poll() for process in self.processes)
        try:
            for process in self.processes:
                process.terminate()
            for run in self._queued_runs():
                cause = f"no worker could start; see {self.orders[0].log_file}" if broken else ""
                leave_line(self.store, run, cause)
            for process in self.processes:
                process.wait()
        finally:
            for process in self.processes:
                process.kill()

    def keep_going(self) -> bool:
        """Restart ended workers if the queue shrank but is not empty; tell whether any is alive."""
        alive = [process.poll() is None for process in self.processes]
        left = 0 if all(alive) else len(self._queued_runs())
        for index, order in enumerate(self.orders):
            # A worker that ended with no run having left the line would only fail again.
            if not alive[index] and 0 < left < self.in_line_at_start[index]:
                self.processes[index], self.in_line_at_start[index] = order.start(), left
                alive[index] = True
        return any(alive)

    def _queued_runs(self) -> list[Run]:
        return [run for run in self.runs if is_in_line(run, lambda owner: owner == self.me)]
