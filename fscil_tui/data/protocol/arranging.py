"""A data set under another protocol: other base classes, ways, shots or orders of the classes."""

from collections import Counter
from dataclasses import replace
from typing import Literal

import numpy as np

from fscil_tui.components import suggest
from fscil_tui.data import protocol
from fscil_tui.data.benchmark import Benchmark
from fscil_tui.data.images.scanning import normalised
from fscil_tui.data.protocol import BASE, SPARE, UNUSED, USUAL_SHOT, USUAL_WAY, Counts, Ints
from fscil_tui.errors import InputError
from fscil_tui.wording import first_few

Shuffle = Literal["numpy", "pycil"]


def class_order(
    names: list[str],
    base_classes: int | list[str | int],
    seed: int | list[str | int] | None,
    shuffle: Shuffle,
) -> tuple[list[int], int]:
    """Return the labels in the order they arrive, and how many of them are base classes.

    `seed` is data.class_seed, or else the list of data.class_order.
    """
    order = list(range(len(names)))
    if isinstance(seed, list):
        order = _listed_order(seed, names)
    elif seed is not None:
        random = np.random.default_rng(seed) if shuffle == "numpy" else np.random.RandomState(seed)
        order = random.permutation(len(names)).tolist()
    if isinstance(base_classes, list):
        base = _named_classes(base_classes, names)
        return sorted(order, key=lambda label: names[label] not in base), len(base)
    if base_classes > len(names):
        raise InputError(f"data.base_classes is {base_classes}, but there are {len(names)} classes")
    return order, base_classes


def rearranged(
    benchmark: Benchmark, order: list[int], base: int, way: Counts | None, shot: Counts | None
) -> Benchmark:
    """Relabel the classes to arrive in `order`. `way` and `shot` default to the data set's own.

    A novel class takes its own shots first and then drawn ones, so fewer are a subset of more.
    """
    old_labels, old_sessions = benchmark.train_labels, benchmark.train_sessions
    way = way or len(np.unique(old_labels[old_sessions == BASE + 1])) or USUAL_WAY
    shot = shot or int(np.bincount(old_labels[old_sessions > BASE]).max(initial=0)) or USUAL_SHOT
    arrivals, shots = protocol.schedule(len(order), base, way, shot)
    places, usable = np.argsort(order), old_sessions != UNUSED
    sessions = np.where(usable, np.where(places[old_labels] < base, BASE, SPARE), UNUSED)
    for label in range(base, len(order)):
        rows = np.flatnonzero(usable & (old_labels == order[label]))
        _check_image_count(benchmark.class_names[order[label]], rows, shots[label], "data.shot")
        rows = np.random.default_rng(order[label]).permutation(rows)
        own_first = np.argsort(old_sessions[rows] <= BASE, kind="stable")
        sessions[rows[own_first[: shots[label]]]] = arrivals[label]
    if np.array_equal(sessions, old_sessions) and order == sorted(order):
        return benchmark
    return replace(
        benchmark,
        class_names=[benchmark.class_names[label] for label in order],
        train_labels=places[old_labels],
        train_sessions=sessions,
        test_labels=places[benchmark.test_labels],
        shots_origin="the data set's own where a class has them, and otherwise drawn",
    )


def with_few_shot_base(benchmark: Benchmark, shot: int, seed: int) -> Benchmark:
    labels, sessions = benchmark.train_labels, benchmark.train_sessions.copy()
    for label in range(benchmark.base_classes):
        rows = np.flatnonzero((labels == label) & (sessions == BASE))
        _check_image_count(benchmark.class_names[label], rows, shot, "data.base_shot")
        sessions[np.random.default_rng([seed, label]).permutation(rows)[shot:]] = UNUSED
    return replace(benchmark, train_sessions=sessions)


def _check_image_count(name: str, rows: Ints, needed: int, key: str) -> None:
    if len(rows) < needed:
        raise InputError(f"{key} asks for {needed} images of {name}, which has {len(rows)}")


def _named_classes(given: list[str | int], names: list[str]) -> set[str]:
    found: set[str] = set()
    for each in given:
        if isinstance(each, int):  # YAML has dropped the zeros of 007
            matches = [name for name in names if name.isdecimal() and int(name) == each]
        elif each in names:
            matches = [each]
        else:
            matches = [name for name in names if name == normalised(each).strip().rstrip("/")]
        if not matches:
            hint = suggest(str(each), names)
            raise InputError(f"data.base_classes: there is no class {str(each)!r}; {hint}")
        if len(matches) > 1:
            raise InputError(f"data.base_classes: {each} could be {' or '.join(matches)}; quote it")
        if matches[0] in found:
            raise InputError(f"data.base_classes lists {matches[0]} twice")
        found.add(matches[0])
    return found


def _listed_order(listed: list[str | int], names: list[str]) -> list[int]:
    """Turn data.class_order into labels. Numbers count from 0, unless all are classes' names."""
    label_of = {name: label for label, name in enumerate(names)}
    if not all(isinstance(each, str) or str(each) in label_of for each in listed):
        label_of = {str(label): label for label in range(len(names))}
    typed = Counter(normalised(str(each)) for each in listed)
    faults = {
        "has the unknown": [each for each in typed if each not in label_of],
        "repeats": [each for each, count in typed.items() if count > 1],
        "lacks": [each for each in label_of if each not in typed],
    }
    for fault, which in faults.items():
        if which:
            raise InputError(
                f"data.class_order should name each class once; it {fault} {first_few(which)}"
            )
    return [label_of[each] for each in typed]
