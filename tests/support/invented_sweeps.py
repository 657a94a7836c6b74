"""Sweeps with made-up accuracies, for testing how results are shown."""

import numpy as np

from fscil_tui.evaluation.questions import record_sweep
from fscil_tui.migration import records as migration
from fscil_tui.runner.launching import Launch, create_run
from fscil_tui.store.class_details import ClassDetails
from fscil_tui.store.records import Result, Status
from fscil_tui.store.sweeps import Cell, Sweep

CIFAR = [74.0, 70.0, 66.0, 62.0, 59.0, 56.0, 54.0, 52.0, 49.0]


def add_result(run, accuracy, classifier="class_mean", marks=(), **more):
    """The novel accuracy is half the overall one, and the base accuracy one point more."""
    novel = [None, *(value / 2 for value in accuracy[1:])]
    result = Result(
        created=0.0,
        incremental={"name": classifier},
        classes=list(range(len(accuracy))),
        accuracy=accuracy,
        base_accuracy=[value + 1 for value in accuracy],
        novel_accuracy=novel,
        harmonic_mean=novel,
        novel_only_accuracy=novel,
        setting=run.info().setting,
        marks=list(map(migration.mark, marks)),
        **more,
    )
    details = ClassDetails(["a", "b"], np.arange(2), np.array([[3, 1], [2, 2]]), np.eye(2))
    run.add_result(result, details)
    Status(state="done", accuracy=accuracy, progress=1.0, epochs=1).write(run.status_file)


def seed_run(store, recipe, seed, accuracy, *overrides, name=None, **more):
    name = name or f"made-up-{len(store.names()):010}-s{seed}"
    run = create_run(store, Launch(recipe, [*overrides, f"seed={seed}"], name))
    add_result(run, accuracy, **more)
    return run


def recorded(store, name, words, cells):
    """`cells` holds each one's values and runs."""
    cells = [
        Cell(
            values=values,
            recipe=words[0],
            incremental={"name": values.get("incremental.name", "class_mean")},
            runs=[run.name for run in runs],
        )
        for values, runs in cells
    ]
    record_sweep(store, Sweep(name=name, words=words, seeds=len(cells[0].runs), cells=cells))


def two_methods(store, name="main", marks=()):
    """In every session, the baseline is 3 ± 1 below CIFAR, and CLOM 2 ± 2 above it."""
    cells = []
    for method, shifts in {"baseline": (-4, -3, -2), "clom": (0, 2, 4)}.items():
        recipe = f"cifar100/{method}"
        runs = [
            seed_run(store, recipe, seed, [each + shift for each in CIFAR], marks=list(marks))
            for seed, shift in enumerate(shifts)
        ]
        cells.append(({"recipe": recipe}, runs))
    recorded(store, name, [values["recipe"] for values, _ in cells], cells)
    return [runs for _, runs in cells]
