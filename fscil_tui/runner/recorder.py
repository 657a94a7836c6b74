"""Recording a run's progress."""

import contextlib
import os
import threading
import time
from collections.abc import Callable
from typing import Any

from fscil_tui.report.event_lines import line_for
from fscil_tui.store import FORMAT, liveness
from fscil_tui.store.events import Event, EventWriter, main_loss
from fscil_tui.store.lifecycle import Ending, RunLock
from fscil_tui.store.run import Run

Listener = Callable[[Event], None]

SPARKLINE_POINTS = 16
FREQUENT_EVENTS = ("train", "progress")


class Recorder:
    """Writes what a run does to its events, its log and its status, and tells a listener."""

    def __init__(self, run: Run, listener: Listener, lock: RunLock | None = None) -> None:
        self._run, self._listener, self._lock = run, listener, lock or RunLock(run)
        self._events = EventWriter(run.events_file)
        self._closed = threading.Event()
        self._warned: set[str] = set()
        threading.Thread(target=self._heartbeat, daemon=True).start()
        self.emit("start", format=FORMAT)

    def emit(self, kind: str, **values: Any) -> None:
        event = {"kind": kind, "time": round(time.time(), 3), **values}
        _update_status(event, self._lock)
        if kind != "progress":
            self._events.write(event)
        if line := line_for(event):
            self.log(line)
        self._lock.save(urgent=kind not in FREQUENT_EVENTS)
        self._listener(event)

    def phase(self, name: str, text: str) -> None:
        self.emit("phase", name=name, text=text)

    def warn(self, text: str) -> None:
        """Emit a warning once only, since a result repeats the warnings about its data."""
        if text not in self._warned:
            self._warned.add(text)
            self.emit("warning", text=text)

    def end(self, state: Ending, message: str = "") -> None:
        """Record the ending. On a full disk, a failure keeps its own error and shows as died."""
        try:
            self.emit("end", state=state, message=message)
        except OSError:
            if state == "done":
                raise

    def log(self, text: str) -> None:
        with self._run.log_file.open("a", encoding="utf-8") as file:
            file.write(f"{time.strftime('%H:%M:%S')} {text}\n")

    def close(self) -> None:
        self._closed.set()
        self._events.close()

    def _heartbeat(self) -> None:
        """Keep touching the status file, so that other hosts see that the run is alive."""
        while not self._closed.wait(liveness.HEARTBEAT_SECONDS):
            with contextlib.suppress(OSError):
                os.utime(self._run.status_file)


def _update_status(event: Event, lock: RunLock) -> None:
    status = lock.status
    match event["kind"]:
        case "device":
            lock.begin_on(event["device"], event.get("gpu_uuid"))
        case "phase":
            status.phase, status.seconds_left = event["name"], None
            status.waits_for = event.get("waits_for", [])
        case "progress":
            status.seconds_left = event["seconds_left"]
        case "train":
            status.epoch = event["step"] / event["steps_per_epoch"]
            status.epochs = event["epochs"]
            status.progress = status.epoch / status.epochs
            status.seconds_left = event["seconds_left"]
            # One point for each equal share of the training, the last one still moving.
            point = min(int(status.progress * SPARKLINE_POINTS), SPARKLINE_POINTS - 1)
            status.losses = [*status.losses[:point], round(event["epoch_loss"], 4)]
            status.loss, status.training_accuracy = main_loss(event["losses"]), event["accuracy"]
        case "preview":
            status.preview = event["accuracy"][-1]
        case "session":
            status.accuracy = [*status.accuracy[: event["session"]], event["accuracy"]]
        case "end":
            lock.end(event["state"], event["message"])
