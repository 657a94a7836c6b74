"""Data sets that come as image files: from a list of the files to a Benchmark."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from fscil_tui.data.benchmark import Benchmark, ImageFiles
from fscil_tui.data.decoding import PixelRange
from fscil_tui.data.facts import IMAGENET_MEAN, IMAGENET_STD
from fscil_tui.data.folders import DataFolders
from fscil_tui.data.packing import Pack, packed
from fscil_tui.data.protocol import BASE, SPARE, Ints
from fscil_tui.data.wording import first_few
from fscil_tui.errors import InputError

RESOLUTION = "The largest height and width at which the decoded images are kept."
DARK = 64


@dataclass(frozen=True)
class Split:
    """The names and the labels of the training images, or of the test images."""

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
    is_users: bool = False  # a benchmark's flaws are part of its protocol, and draw no warning

    def to_benchmark(
        self,
        name: str,
        resolution: int,
        folders: DataFolders,
        pixel_range: PixelRange | None = None,
    ) -> Benchmark:
        """Spare images may be absent; those that the protocol shows or tests may not."""
        self._check_present([*self.train.only(self.sessions >= BASE).names, *self.test.names])
        kept = (self.sessions >= SPARE) & [each in self.files for each in self.train.names]
        train, count = self.train.only(kept), int(kept.sum())
        files = [self.files[each] for each in (*train.names, *self.test.names)]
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
            warnings=_pixel_warnings(pack, train.names, self.test.names) if self.is_users else [],
            files=ImageFiles(files[:count], files[count:], pixel_range),
        )

    def _check_present(self, needed: Sequence[str]) -> None:
        if missing := [name for name in needed if name not in self.files]:
            raise InputError(
                f"{self.root} lacks {len(missing):,} of the {len(needed):,} images that the "
                f"protocol needs, such as {', '.join(missing[:3])}. Restore them from the archive"
            )


def _pixel_warnings(pack: Pack, train_names: list[str], test_names: list[str]) -> list[str]:
    warnings = []
    if pack.brightest < DARK:
        warnings.append(
            f"all images are dark: no value is above {pack.brightest} of 255. If they have more "
            "than 8 bits, set data.pixel_range, such as [0,16383] for 14 bits"
        )
    if pack.digests is not None:
        count, digests = len(train_names), pack.digests.tolist()
        training_image = dict(zip(digests[:count], train_names, strict=True))
        pairs = [
            f"{name} = {training_image[digest]}"
            for digest, name in zip(digests[count:], test_names, strict=True)
            if digest in training_image
        ]
        if pairs:
            warnings.append(
                f"{len(pairs):,} of {len(test_names):,} test images are identical to a training "
                f"image, which flatters the accuracy: {first_few(pairs)}"
            )
    return warnings
