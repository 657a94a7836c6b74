"""How quickly the dashboard answers, measured from outside through a pseudo-terminal.

    python benchmarks/dashboard_speed.py [--size 200x60]

The store is synthetic: 492 finished runs, seven live ones of 10,000 events, and one of 100,000. A
live run gains one more every second, as in training.
"""

import argparse
import fcntl
import itertools
import json
import math
import os
import pty
import random
import select
import shutil
import statistics
import struct
import subprocess
import sys
import tempfile
import termios
import threading
import time
from pathlib import Path

import psutil

from fscil_tui.runner.launching import Launch, create_run
from fscil_tui.store.liveness import owner_of
from fscil_tui.store.records import Status
from fscil_tui.store.run import Run
from fscil_tui.store.store import Store

RUNS, LIVE, EVENTS = 500, 8, 100_000


class Terminal:
    def __init__(self, store: Store, columns: int, rows: int) -> None:
        self.fd, child = pty.openpty()
        fcntl.ioctl(child, termios.TIOCSWINSZ, struct.pack("4H", rows, columns, 0, 0))
        size = {"TERM": "xterm-256color", "COLUMNS": str(columns), "LINES": str(rows)}
        self.process = subprocess.Popen(
            [sys.executable, "-m", "fscil_tui", "--store", store.path],
            stdin=child,
            stdout=child,
            stderr=child,
            env=os.environ | size,
        )
        os.close(child)

    def seconds_until(self, text: str, keys: str = "") -> float:
        started, seen = time.perf_counter(), b""
        os.write(self.fd, keys.encode())
        while text.encode() not in seen:
            if time.perf_counter() - started > 60:
                raise TimeoutError(f"{text!r} never appeared")
            seen = seen[-200:] + self._read(1)
        return time.perf_counter() - started

    def wait(self, seconds: float) -> None:
        deadline = time.perf_counter() + seconds
        while (left := deadline - time.perf_counter()) > 0:
            self._read(left)

    def core_percent(self, seconds: float = 5) -> float:
        process = psutil.Process(self.process.pid)
        process.cpu_percent()
        self.wait(seconds)
        return process.cpu_percent()

    def has_loaded_torch(self) -> bool:
        return any(
            "libtorch" in area.path for area in psutil.Process(self.process.pid).memory_maps()
        )

    def close(self) -> None:
        self.process.kill()
        self.process.wait()
        os.close(self.fd)

    def _read(self, timeout: float) -> bytes:
        return os.read(self.fd, 1 << 16) if select.select([self.fd], [], [], timeout)[0] else b""


class LiveRun:
    def __init__(self, run: Run, events: int) -> None:
        self.run, self.steps = run, itertools.count(1)
        self.training = threading.Event()
        self.append(events)
        threading.Thread(target=self._train, daemon=True).start()

    def append(self, count: int = 1, lr: float = 0.1) -> None:
        with self.run.events_file.open("a") as file:
            for step in itertools.islice(self.steps, count):
                loss = 4 * math.exp(-step / 30_000) + random.random() / 5
                event = {"kind": "train", "time": time.time(), "step": step, "lr": lr}
                event |= {"losses": {"negative": loss / 2, "positive": loss}, "accuracy": 50.0}
                event |= {"images_per_second": random.gauss(7e4, 1e3), "seconds_left": 60.0}
                event |= {"steps_per_epoch": 1100, "epochs": 100}
                file.write(json.dumps(event, separators=(",", ":")) + "\n")
        status = Status(state="running", phase="training", owner=owner_of(), epochs=100)
        status.epoch, status.progress, status.seconds_left = step / 1100, 0.9, 110_000 - step
        status.write(self.run.status_file, durable=False)

    def _train(self) -> None:
        while self.training.wait():
            self.append()
            time.sleep(1)


def fill(store: Store) -> list[LiveRun]:
    model = create_run(store, Launch("cifar100/clom", name="finished-0"))
    accuracy = [74.0 - 3 * session for session in range(9)]
    losses = [4 / point for point in range(1, 17)]
    Status(state="done", progress=1, losses=losses, accuracy=accuracy).write(model.status_file)
    for number in range(1, RUNS - LIVE):
        shutil.copytree(model.path, store.run(f"finished-{number}").path)
    sizes = {f"live-{number}": EVENTS // 10 for number in range(1, LIVE)} | {"newest": EVENTS}
    return [LiveRun(create_run(store, Launch("cifar100/clom", name=n)), sizes[n]) for n in sizes]


def report(what: str, seconds: list[float]) -> None:
    median, worst = 1000 * statistics.median(seconds), 1000 * max(seconds)
    print(f"{what}: median {median:.0f} ms, worst {worst:.0f} ms, of {len(seconds)}", flush=True)


def time_first_paints(store: Store, size: tuple[int, int]) -> None:
    paints, imports = [], []
    for _ in range(5):
        started = time.perf_counter()
        subprocess.run([sys.executable, "-c", "import torch"], check=True)
        imports.append(time.perf_counter() - started)
        terminal = Terminal(store, *size)
        paints.append(terminal.seconds_until("newest"))
        terminal.close()
    report(f"first paint with {RUNS} runs", paints)
    report("import torch, for scale", imports)


def time_overlay(terminal: Terminal, lives: list[LiveRun]) -> None:
    for live in lives:
        live.training.set()
    terminal.seconds_until(f"{LIVE} selected", " " * LIVE)
    terminal.wait(3)
    print(f"following {LIVE} overlaid runs: {terminal.core_percent(5):.1f}% of a core")
    moves, scales = [], []
    for _ in range(10):
        moves.append(terminal.seconds_until(">", "j"))
        terminal.wait(0.2 + random.random() / 4)
        scales.append(terminal.seconds_until("epoch, log", "L"))
        terminal.seconds_until("loss by epoch", "L")
        terminal.wait(0.2 + random.random() / 4)
    report("key j (next row) with that overlay", moves)
    report("key L (log scale) with that overlay", scales)


def time_following(terminal: Terminal, live: LiveRun) -> None:
    print(
        f"opening the run of {EVENTS:,} events: {terminal.seconds_until('positive', chr(13)):.2f} s"
    )
    terminal.wait(2)
    print(f"idle on that run: {terminal.core_percent():.1f}% of a core")
    delays = []
    for number in range(10):
        live.append(lr=0.711 + number / 100)
        delays.append(terminal.seconds_until(f"{0.711 + number / 100:.3g}"))
        terminal.wait(0.3 + random.random() / 2)
    report("an event on screen", delays)
    live.training.set()
    print(f"following it: {terminal.core_percent():.1f}% of a core")
    # A key is answered once text that only its result holds has been written.
    keys = {"4": "spare_images", "1": "learning rate", "?": "Show the keys", "q": "images/s"}
    answers: dict[str, list[float]] = {key: [] for key in keys}
    for _ in range(10):
        for key, text in keys.items():
            answers[key].append(terminal.seconds_until(text, key))
            terminal.wait(0.2 + random.random() / 4)
    for key, meaning in zip(
        keys, ("recipe tab", "charts tab", "help", "closing help"), strict=True
    ):
        report(f"key {key} ({meaning}) while following", answers[key])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", default="120x36")
    columns, rows = map(int, parser.parse_args().size.split("x"))
    random.seed(0)
    with tempfile.TemporaryDirectory() as folder:
        store = Store(Path(folder))
        lives = fill(store)
        time_first_paints(store, (columns, rows))
        terminal = Terminal(store, columns, rows)
        try:
            terminal.seconds_until("newest")
            terminal.wait(2)
            print(f"idle on the list: {terminal.core_percent():.1f}% of a core")
            time_following(terminal, lives[-1])
            terminal.seconds_until("newest", "\x1b")
            time_overlay(terminal, lives)
            print(f"torch loaded: {terminal.has_loaded_torch()}")
        finally:
            for live in lives:
                live.training.clear()
            terminal.close()


if __name__ == "__main__":
    main()
