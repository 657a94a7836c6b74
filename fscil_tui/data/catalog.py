"""Data sets that come as image files: from a list of the files to a Benchmark."""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from fscil_tui.data.benchmark import Benchmark
from fscil_tui.data.folders import DataFolders
from fscil_tui.data.packing import packed
from fscil_tui.data.protocol import BASE, SPARE, Ints
from fscil_tui.errors import InputError

IMAGENET_MEAN, IMAGENET_DEVIATION = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
# HEIC is listed although Pillow may not read it: such photos are then named, not passed over.
IMAGE_SUFFIXES = (
    *(".jpg", ".jpeg", ".jfif", ".png", ".bmp", ".gif", ".webp", ".avif"),
    *(".tif", ".tiff", ".ppm", ".pgm", ".heic"),
)


@dataclass(frozen=True)
class Split:
    names: list[str]
    labels: Ints

    @classmethod
    def of(cls, labelled: Mapping[str, int]) -> "Split":
        return cls(list(labelled), np.array(list(labelled.values()), dtype=np.int64))

    def only(self, kept: np.ndarray) -> "Split":
        return Split([self.names[row] for row in np.flatnonzero(kept)], self.labels[kept])


@dataclass(frozen=True)
class Catalog:
    root: Path
    files: Mapping[str, Path]  # the images at hand, by the names that the splits use
    class_names: list[str]
    train: Split
    sessions: Ints
    test: Split
    standard_shots: bool = True

    def to_benchmark(self, name: str, resolution: int, folders: DataFolders) -> Benchmark:
        """Spare images may be absent; those that the protocol shows or tests may not."""
        self._check_present([*self.train.only(self.sessions >= BASE).names, *self.test.names])
        kept = (self.sessions >= SPARE) & [each in self.files for each in self.train.names]
        train, count = self.train.only(kept), int(kept.sum())
        files = [self.files[each] for each in (*train.names, *self.test.names)]
        pack = packed(name, files, resolution, folders)
        return Benchmark(
            class_names=self.class_names,
            train_images=pack.images[:count],
            train_labels=train.labels,
            train_sessions=self.sessions[kept],
            test_images=pack.images[count:],
            test_labels=self.test.labels,
            mean=IMAGENET_MEAN,
            deviation=IMAGENET_DEVIATION,
            standard_shots=self.standard_shots,
            train_sizes=pack.sizes[:count],
            test_sizes=pack.sizes[count:],
            train_names=train.names,
            test_names=self.test.names,
            pixels_fingerprint=pack.fingerprint,
        )

    def _check_present(self, needed: Sequence[str]) -> None:
        if missing := [name for name in needed if name not in self.files]:
            raise InputError(
                f"{self.root} lacks {len(missing):,} of the {len(needed):,} images that the "
                f"protocol needs, such as {', '.join(missing[:3])}. Restore them from the archive"
            )


def is_clutter(name: str) -> bool:
    """What file managers, archivers and notebooks leave among people's files."""
    return name.startswith(".") or name in ("__MACOSX", "__pycache__", "@eaDir", "$RECYCLE.BIN")


def image_files(folder: Path) -> Iterator[Path]:
    """At any depth, through links, in an order that does not depend on the file system."""
    visited = set()
    for parent, folders, files in os.walk(folder, followlinks=True):
        if (real := os.path.realpath(parent)) in visited:
            folders.clear()
            continue
        visited.add(real)
        folders[:] = sorted(name for name in folders if not is_clutter(name))
        for name in sorted(files):
            if name.lower().endswith(IMAGE_SUFFIXES) and not is_clutter(name):
                yield Path(parent, name)
