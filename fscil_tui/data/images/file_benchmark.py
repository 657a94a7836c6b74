"""Data sets that come as image files: from a list of the files to a Benchmark."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from fscil_tui.data.benchmark import Benchmark, ImageFiles
from fscil_tui.data.facts import IMAGENET_MEAN, IMAGENET_STD
from fscil_tui.data.fetching.data_folders import DataFolders
from fscil_tui.data.protocol import BASE, SPARE, Ints
from fscil_tui.errors import InputError

RESOLUTION = "The largest height and width at which the decoded images are kept."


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
    """A data set's files and protocol, before any image is decoded."""

    root: Path
    files: Mapping[str, Path]  # the images at hand, by the names that the splits use
    class_names: list[str]
    train: Split
    sessions: Ints
    test: Split
    standard_shots: bool = True

    def to_benchmark(
        self,
        name: str,
        resolution: int,
        folders: DataFolders,
        pixel_range: Sequence[float] | None = None,
    ) -> Benchmark:
        """Decode the images, or map them from the cache. Only spare images may be absent."""
        needed = [*self.train.only(self.sessions >= BASE).names, *self.test.names]
        if missing := [each for each in needed if each not in self.files]:
            raise InputError(
                f"{self.root} lacks {len(missing):,} of the {len(needed):,} images that the "
                f"protocol needs, such as {', '.join(missing[:3])}. Restore them from the archive"
            )
        kept = (self.sessions >= SPARE) & [each in self.files for each in self.train.names]
        train, count = self.train.only(kept), int(kept.sum())
        files = [self.files[each] for each in (*train.names, *self.test.names)]
        from fscil_tui.data.images.prepared import packed  # Pillow is slow to import

        pack = packed(name, files, resolution, folders, pixel_range)
        return Benchmark(
            class_names=self.class_names,
            train_images=pack.images[:count],
            train_labels=train.labels,
            train_sessions=self.sessions[kept],
            test_images=pack.images[count:],
            test_labels=self.test.labels,
            mean=IMAGENET_MEAN,
            deviation=IMAGENET_STD,
            standard_shots=self.standard_shots,
            train_sizes=pack.sizes[:count],
            test_sizes=pack.sizes[count:],
            train_names=train.names,
            test_names=self.test.names,
            pixels_fingerprint=pack.fingerprint,
            train_digests=pack.digests[:count],
            test_digests=pack.digests[count:],
            files=ImageFiles(files[:count], files[count:], pixel_range),
        )
