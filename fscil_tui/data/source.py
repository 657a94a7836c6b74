"""What every data set offers to a recipe."""

from abc import abstractmethod
from dataclasses import replace
from typing import ClassVar

import numpy as np
from pydantic import Field, NonNegativeInt, PositiveInt

from fscil_tui.components import Component
from fscil_tui.data import protocol
from fscil_tui.data.benchmark import Benchmark
from fscil_tui.data.facts import BenchmarkFacts
from fscil_tui.data.folders import DataFolders
from fscil_tui.data.originals import ALTERED
from fscil_tui.data.validation import VALIDATION, validation_split
from fscil_tui.errors import InputError
from fscil_tui.wording import first_few


class DataSource(Component):
    """The `data` section of a recipe. Subclass it, add fields, and write `read`.

    Each field is a recipe key; name those that hold paths in `path_keys`. `read` must give the same
    Benchmark for the same keys and files, because a run resumes only on the same fingerprints. It
    raises InputError for bad input, and does not import torch. `load` applies the keys below.
    """

    facts: ClassVar[BenchmarkFacts | None] = None  # of a standard benchmark
    # Keys that count only through the images' fingerprint: not as settings, and not as marks.
    fingerprinted_keys: ClassVar[tuple[str, ...]] = ()

    shot_seed: NonNegativeInt | None = Field(
        default=None, description="Draw other shots with this seed; null keeps the data set's own."
    )
    base_images: PositiveInt | None = Field(
        default=None, description="Keep only the first so many images of each base class."
    )
    spare_images: NonNegativeInt | None = Field(
        default=None,
        description="Of a novel class's training images that are not shots, cache features for so "
        "many, for draws; null takes all.",
    )
    hold_out: PositiveInt | None = Field(
        default=None,
        description="Train and score on the validation protocol, with so many base classes held "
        "out as novel ones.",
    )

    @property
    def title(self) -> str:
        """The name that tables show."""
        return self.name

    @property
    def label(self) -> str:
        """Results are compared with those of the same label."""
        return f"{self.title}{VALIDATION}" if self.hold_out else self.title

    def label_of(self, benchmark: Benchmark) -> str:
        """The label once the images are read, which sets an altered copy apart."""
        if benchmark.altered is None:
            return self.label
        copy = f"{self.title} ({ALTERED} {benchmark.altered[:6]})"
        return self.label.replace(self.title, copy, 1)

    @abstractmethod
    def read(self, folders: DataFolders) -> Benchmark:
        """All the images, with the data set's own assignment of them to sessions."""

    def idle_keys(self) -> set[str]:
        """Its keys that change nothing, given the others."""
        return set()

    def keep_copy(self, folders: DataFolders) -> None:
        """Let later runs do without --data."""
        folders.remember()

    def load(self, folders: DataFolders) -> Benchmark:
        """The benchmark as this recipe asks for it."""
        benchmark = self.read(folders)
        if self.hold_out:
            benchmark = _for_validation(benchmark, self.hold_out)
        if self.facts is None:  # a standard benchmark's flaws are a part of its protocol
            benchmark = _without_seen_tests(benchmark)
        labels, sessions = benchmark.train_labels, benchmark.train_sessions
        if self.shot_seed is not None:
            sessions = protocol.redraw_shots(labels, sessions, self.shot_seed)
            benchmark = replace(benchmark, standard_shots=False)
            if benchmark.shots_origin is not None:
                origin = f"drawn with data.shot_seed={self.shot_seed}"
                benchmark = replace(benchmark, shots_origin=origin)
        sessions = protocol.limit_per_class(labels, sessions, protocol.BASE, self.base_images)
        sessions = protocol.limit_per_class(labels, sessions, protocol.SPARE, self.spare_images)
        return replace(benchmark, train_sessions=sessions)


def _for_validation(benchmark: Benchmark, novel_classes: int) -> Benchmark:
    """The real novel classes and the real test images are left behind."""
    split = validation_split(benchmark.train_labels, benchmark.train_sessions, novel_classes)
    rows, sizes, names = split.test_rows, benchmark.train_sizes, benchmark.train_names
    digests = benchmark.train_digests
    if files := benchmark.files:
        files = replace(files, test=[files.train[row] for row in rows])
    return replace(
        benchmark,
        files=files,
        class_names=benchmark.class_names[: split.classes],
        train_sessions=split.train_sessions,
        test_images=benchmark.train_images[rows],
        test_labels=benchmark.train_labels[rows],
        test_sizes=None if sizes is None else sizes[rows],
        test_digests=None if digests is None else digests[rows],
        test_names=None if names is None else [names[row] for row in rows],
    )


def _without_seen_tests(benchmark: Benchmark) -> Benchmark:
    """Leave out of the score every test image with the pixels of one that may be trained on."""
    (train, test), labels = benchmark.digests, benchmark.test_labels
    seen = np.isin(test, train[benchmark.train_sessions >= protocol.SPARE])
    if not seen.any():
        return benchmark
    if lost := [benchmark.class_names[label] for label in np.setdiff1d(labels, labels[~seen])]:
        raise InputError(
            f"every test image of {first_few(lost, 10)} is also a training image; add others"
        )
    rows = np.flatnonzero(seen).tolist()
    names = [benchmark.test_names[row] if benchmark.test_names else f"row {row}" for row in rows]
    warnings = [*benchmark.warnings, left_out_words(names, len(test))]
    return replace(benchmark, left_out=tuple(rows), warnings=warnings)


def left_out_words(names: list[str], test_images: int) -> str:
    return (
        f"left out {len(names):,} of {test_images:,} test images, for having the pixels of a "
        f"training image: {first_few(names)}"
    )
