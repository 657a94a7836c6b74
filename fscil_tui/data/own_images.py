"""The protocol on a user's own images."""

from pathlib import Path
from typing import ClassVar, Self

import numpy as np
from pydantic import Field, NonNegativeInt, PositiveInt, model_validator

from fscil_tui.data import class_folders, protocol
from fscil_tui.data.benchmark import Benchmark
from fscil_tui.data.catalog import Catalog, Split
from fscil_tui.data.class_folders import ByClass
from fscil_tui.data.folders import DataFolders
from fscil_tui.data.own_lists import sessions_from_own_lists
from fscil_tui.data.source import DataSource
from fscil_tui.errors import InputError


class OwnImages(DataSource):
    path_keys: ClassVar[tuple[str, ...]] = ("root", "session_lists")

    root: str
    base_classes: int | None = Field(default=None, ge=2)
    way: PositiveInt = 5
    shot: PositiveInt = 5
    session_lists: str | None = None
    class_seed: NonNegativeInt | None = None
    split_seed: NonNegativeInt = 0
    test_fraction: float = Field(default=0.2, gt=0, lt=1)
    resolution: int = Field(default=256, ge=8, le=2048)

    @model_validator(mode="after")
    def _check(self) -> Self:
        if (self.base_classes is None) == (self.session_lists is None):
            raise ValueError("give either data.base_classes or data.session_lists")
        return self

    @property
    def title(self) -> str:
        return f"folder:{Path(self.root).name}"

    def keep_copy(self, folders: DataFolders) -> None:
        """The recipe itself says where the images are."""

    def read(self, folders: DataFolders) -> Benchmark:
        tree = class_folders.scan(Path(self.root))
        lists = self.session_lists and sessions_from_own_lists(Path(self.session_lists), tree)
        names, listed = lists or (self._class_order(tree.train), {})
        by_class = (tree.train, tree.test) if tree.test else self._split(tree.train, set(listed))
        self._check_counts(names, *by_class)
        train, test = (_joined(names, images) for images in by_class)
        if self.base_classes is None:
            sessions = _listed_sessions(train, listed)
        else:
            layout = protocol.Layout(self.base_classes, self.way, self.shot, len(names))
            sessions = protocol.draw_sessions(train.labels, layout, seed=0)
        catalog = Catalog(Path(self.root), tree.files, names, train, sessions, test)
        return catalog.to_benchmark(self.name, self.resolution, folders)

    def _split(self, images: ByClass, kept_for_training: set[str]) -> tuple[ByClass, ByClass]:
        """A class's split depends on no other class, so adding one leaves the rest as they were."""
        train, test = {}, {}
        for name, files in images.items():
            free = [file for file in files if file not in kept_for_training]
            order = np.random.default_rng([self.split_seed, *name.encode()]).permutation(len(free))
            tested = {free[row] for row in order[: max(1, round(self.test_fraction * len(files)))]}
            train[name], test[name] = [f for f in files if f not in tested], sorted(tested)
        return train, test

    def _class_order(self, train: ByClass) -> list[str]:
        names = list(train)
        if (self.base_classes or 0) >= len(names):
            raise InputError(
                f"data.base_classes is {self.base_classes}, but {self.root} has {len(names)} "
                "classes; leave at least one for the sessions"
            )
        if self.class_seed is None:
            return names
        return [
            names[row] for row in np.random.default_rng(self.class_seed).permutation(len(names))
        ]

    def _check_counts(self, names: list[str], train: ByClass, test: ByClass) -> None:
        short = []
        for label, name in enumerate(names):
            needed = self.shot if self.base_classes and label >= self.base_classes else 1
            if len(train[name]) < needed or not test[name]:
                short.append(
                    f"{name}: {len(train[name])} to train on and {len(test[name])} to test; "
                    f"it needs {needed} and 1"
                )
        if short:
            raise InputError(
                f"{self.root}: too few images in {len(short)} of the classes. Add some, or "
                "remove those folders:\n" + "\n".join(short[:10])
            )


def _joined(names: list[str], images: ByClass) -> Split:
    return Split.of({file: label for label, name in enumerate(names) for file in images[name]})


def _listed_sessions(train: Split, listed: dict[str, int]) -> protocol.Ints:
    sessions = np.array([listed.get(name, protocol.SPARE) for name in train.names], dtype=np.int64)
    in_base_class = np.isin(train.labels, train.labels[sessions == protocol.BASE])
    return np.where(in_base_class & (sessions == protocol.SPARE), protocol.UNUSED, sessions)
