"""How long `compare` takes on a sweep of 100 runs, and `show` on a run with 1,000 results.

    python benchmarks/report_speed.py [--repeats 7]

The store is synthetic, with CUB-200's eleven sessions. Each command is a fresh process.
"""

import argparse
import os
import random
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from fscil_tui.evaluation.questions import record_sweep
from fscil_tui.metrics import ACCURACIES
from fscil_tui.recipe.identity import Identity
from fscil_tui.recipe.loading import load_recipe
from fscil_tui.runner.launching import Launch, create_run
from fscil_tui.store import migration
from fscil_tui.store.provenance import Provenance
from fscil_tui.store.records import Result, Status
from fscil_tui.store.run import Run
from fscil_tui.store.store import Store
from fscil_tui.store.sweeps import Cell, Sweep

RECIPE, SESSIONS, RUNS, RESULTS = "cub200/clom", 11, 100, 1000


def finished_run(store: Store, name: str, overrides: list[str], results: int = 1) -> Run:
    run = create_run(store, Launch(RECIPE, overrides, name))
    identity = Identity.of(load_recipe(RECIPE, overrides), {"data": "a", "shots": "b"})
    Provenance(identity=identity.model_dump()).write(run.provenance_file)
    (run.path / "results").mkdir()
    for number in range(1, results + 1):
        accuracy = [random.gauss(79 - 2 * session, 0.5) for session in range(SESSIONS)]
        settings = (
            {"name": "teen", "shift": number / 2000} if number > 1 else {"name": "class_mean"}
        )
        Result(
            created=0,
            incremental=settings,
            overrides=[
                f"incremental.{key}={value}" for key, value in settings.items() if number > 1
            ],
            setting=run.info().setting,
            marks=[migration.mark(word) for word in overrides if not word.startswith("seed")],
            classes=list(range(100, 100 + 10 * SESSIONS, 10)),
            **dict.fromkeys(ACCURACIES, accuracy),
        ).write(run.details_file(number).with_suffix(".json"), durable=False)
        run.details_file(number).touch()
    Status(state="done", progress=1, accuracy=accuracy).write(run.status_file)
    return run


def add_sweep(store: Store, name: str, seeds: int) -> None:
    values, cells = [f"{0.001 * (1 + cell):.3f}" for cell in range(RUNS // seeds)], []
    for index, lr in enumerate(values):
        runs = [
            finished_run(store, f"{name}-{index:010}-s{seed}", [f"train.lr={lr}", f"seed={seed}"])
            for seed in range(seeds)
        ]
        names = [run.name for run in runs]
        cells.append(Cell(values={"train.lr": lr}, incremental={"name": "class_mean"}, runs=names))
    words = [RECIPE, f"train.lr={','.join(values)}"]
    record_sweep(store, Sweep(name=name, words=words, seeds=seeds, cells=cells))


def cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def timed(store: Store, command: str) -> tuple[float, float]:
    words = [sys.executable, "-m", "fscil_tui", *command.split(), "--store", store.path]
    started, used = time.perf_counter(), cpu_seconds()
    subprocess.run(words, check=True, capture_output=True, env=os.environ | {"COLUMNS": "120"})
    return time.perf_counter() - started, cpu_seconds() - used


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=7)
    repeats = parser.parse_args().repeats
    random.seed(0)
    with tempfile.TemporaryDirectory() as folder:
        store = Store(Path(folder))
        add_sweep(store, "20x5", seeds=5)
        add_sweep(store, "100x1", seeds=1)
        finished_run(store, "one", [])
        finished_run(store, "thousand", [], RESULTS)
        commands = ["compare 20x5", "compare 20x5 --format latex", "compare 20x5 --per-seed"]
        commands += ["compare 100x1", "show one", "show thousand"]
        rounds = [[timed(store, command) for command in commands] for _ in range(repeats)]
    medians = {}
    for command, times in zip(commands, zip(*rounds, strict=True), strict=True):
        wall, cpu = medians[command] = [
            statistics.median(each) for each in zip(*times, strict=True)
        ]
        print(f"{command}: {wall:.2f} s, {cpu:.2f} s of CPU time")
    wall, cpu = (a / b for a, b in zip(medians["show thousand"], medians["show one"], strict=True))
    print(f"show, {RESULTS:,} results against one: {wall:.2f} times, {cpu:.2f} in CPU time")


if __name__ == "__main__":
    main()
