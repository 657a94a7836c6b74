"""A data set in memory, with its protocol."""

import hashlib
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fscil_tui.data.protocol import BASE, Ints

Images = NDArray[np.uint8]
Sizes = NDArray[np.float64]  # N x 2: heights and widths


@dataclass(frozen=True)
class Selection:
    """Some rows of an image array, which may be on disk, and those images' own sizes."""

    images: Images
    rows: Ints
    sizes: Sizes

    @classmethod
    def of(cls, images: Images, sizes: Sizes | None, rows: Ints) -> "Selection":
        if sizes is None:
            return cls(images, rows, np.full((len(rows), 2), images.shape[1:3], dtype=float))
        return cls(images, rows, sizes[rows])

    @property
    def stretch(self) -> Sizes:
        """Stored pixels for each of an image's own, down and across."""
        return np.array(self.images.shape[1:3], dtype=np.float64) / self.sizes


@dataclass(frozen=True)
class Benchmark:
    """Images are N x height x width x 3. Labels count the classes in the order they arrive."""

    class_names: list[str]
    train_images: Images
    train_labels: Ints
    train_sessions: Ints
    test_images: Images
    test_labels: Ints
    mean: tuple[float, float, float]
    deviation: tuple[float, float, float]
    standard_shots: bool = True
    # For images that were stretched to a common shape: what they were, and what they were called.
    train_sizes: Sizes | None = None
    test_sizes: Sizes | None = None
    train_names: list[str] | None = None
    pixels_fingerprint: str | None = None  # spares reading a large pack for every run

    @property
    def base_classes(self) -> int:
        return len(np.unique(self.train_labels[self.train_sessions == BASE]))

    def training_rows(self, rows: Ints) -> Selection:
        return Selection.of(self.train_images, self.train_sizes, rows)

    def test_rows(self, rows: Ints) -> Selection:
        return Selection.of(self.test_images, self.test_sizes, rows)

    def fingerprints(self) -> dict[str, str]:
        train, test = self.train_images, self.test_images
        if self.pixels_fingerprint:
            train = test = np.frombuffer(self.pixels_fingerprint.encode(), dtype=np.uint8)
        data = fingerprint(train, self.train_labels, test, self.test_labels)
        return {"data": data, "shots": fingerprint(self.train_sessions)}


def fingerprint(*arrays: NDArray[np.generic]) -> str:
    digest = hashlib.sha256()
    for array in arrays:
        digest.update(np.ascontiguousarray(array).data)
    return digest.hexdigest()[:16]
