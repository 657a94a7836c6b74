"""What a result was tested on. Results share a table only if this is the same."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from fscil_tui.data.protocol import BASE, Ints
from fscil_tui.data.validation import VALIDATION
from fscil_tui.store.records import Result, RunInfo


class Sizes(NamedTuple):
    """Of a run's own protocol."""

    base_classes: int
    novel_classes: int
    way: int
    shot: int
    test_images: int

    @classmethod
    def of(cls, train_labels: Ints, train_sessions: Ints, test_labels: Ints) -> "Sizes":
        _, shots = np.unique(train_labels[train_sessions > BASE], return_counts=True)
        return cls(
            base_classes=len(np.unique(train_labels[train_sessions == BASE])),
            novel_classes=len(shots),
            way=len(np.unique(train_labels[train_sessions == BASE + 1])),
            shot=int(shots.max(initial=0)),
            test_images=len(test_labels),
        )

    def words(self) -> str:
        if not self.novel_classes:
            return f"{self.base_classes} classes, {self.test_images:,} test images"
        return (
            f"{self.base_classes}+{self.novel_classes} classes, {self.way}-way {self.shot}-shot, "
            f"{self.test_images:,} test images"
        )


# The data sets whose protocol no recipe key changes.
STANDARD_SIZES = {
    "cifar100": Sizes(60, 40, 5, 5, 10_000),
    "mini_imagenet": Sizes(60, 40, 5, 5, 10_000),
    "cub200": Sizes(100, 100, 10, 5, 5_794),
    "digits": Sizes(6, 4, 2, 5, 500),
}


@dataclass(frozen=True)
class Setting:
    dataset: str
    validation: bool = False  # no real test image was used
    way: int | None = None  # these two only if `eval` changed either
    shot: int | None = None
    sizes: Sizes | None = None  # only where the data set's name does not settle them

    @classmethod
    def of_run(cls, info: RunInfo, sizes: Sizes | None = None) -> "Setting":
        # The store and exported features hold the label, so it is taken apart here, once.
        dataset = info.dataset.removesuffix(VALIDATION)
        validation = dataset != info.dataset
        if dataset in STANDARD_SIZES and (validation or sizes == STANDARD_SIZES[dataset]):
            sizes = None
        return cls(dataset, validation, sizes=sizes)

    def of_result(self, result: Result) -> "Setting":
        validation = self.validation or bool(result.hold_out)
        return replace(self, validation=validation, way=result.way, shot=result.shot)

    def label(self, *, with_sizes: bool = False) -> str:
        """Features that borrow a benchmark's name without its sizes never get its bare label."""
        label = self.dataset
        if self.sizes and (with_sizes or self.dataset in STANDARD_SIZES):
            label += f" ({self.sizes.words()})"
        if self.validation:
            label += VALIDATION
        return f"{label} {self.way}-way {self.shot}-shot" if self.way else label
