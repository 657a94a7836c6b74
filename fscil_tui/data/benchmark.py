"""A data set in memory, with its protocol."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from fscil_tui.data.protocol import BASE, Ints, sessions_text

Images = NDArray[np.uint8]
Sizes = NDArray[np.float64]  # N x 2: heights and widths


@dataclass(frozen=True)
class Selection:
    """Some rows of an image array, which may be on disk, and those images' original sizes."""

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
        """The ratio of each image's stored height and width to its original ones, N x 2."""
        return np.array(self.images.shape[1:3], dtype=np.float64) / self.sizes


@dataclass(frozen=True)
class ImageFiles:
    """The file behind each row of a benchmark, and how those files were decoded."""

    train: list[Path]
    test: list[Path]
    pixel_range: Sequence[float] | None = None


@dataclass(frozen=True)
class Benchmark:
    """A data set's images, and the session in which each training image may be seen.

    Labels count the classes in the order they arrive: the base classes first, then each session's.
    There may be no session after the base one. Every class has at least one test image.

    Attributes:
        class_names: By label.
        train_images, test_images: uint8 RGB, N x height x width x 3. They may be memory maps.
        train_labels, test_labels: int64, N.
        train_sessions: int64, N: BASE (0), the session 1, 2, ... that takes the image as a shot,
            SPARE (-1) for a novel class's other images, or UNUSED (-2).
        mean, deviation: Each channel's mean and standard deviation, for pixels from 0 to 1.
        standard_shots: False if the shots are not the data set's own, which marks the results.
        train_sizes, test_sizes: N x 2, each image's own height and width, if the images were
            stretched to a common shape.
        train_names, test_names: Each image's file name, if it has one.
        pixels_fingerprint: Stands for the images in `fingerprints`, to spare reading them all.
        shots_origin: Where the shots come from, in words, if the data set has no standard ones.
        warnings: What the user should know of the data, one line each.
        altered: A digest that names this copy, if these are not the data set's original images.
            Its results are then marked, and kept apart from the published ones.
        files: Where the images lie, so that `fscil mistakes` can name and show them.
        train_digests, test_digests: Each image's `pixel_digest` at its own size, if the arrays hold
            other sizes.
        left_out: The rows of the test images that are not scored, for being training images too.
    """

    class_names: list[str]
    train_images: Images
    train_labels: Ints
    train_sessions: Ints
    test_images: Images
    test_labels: Ints
    mean: tuple[float, float, float]
    deviation: tuple[float, float, float]
    standard_shots: bool = True
    train_sizes: Sizes | None = None
    test_sizes: Sizes | None = None
    train_names: list[str] | None = None
    pixels_fingerprint: str | None = None
    test_names: list[str] | None = None
    shots_origin: str | None = None
    warnings: list[str] = field(default_factory=list)
    files: ImageFiles | None = None
    altered: str | None = None
    train_digests: Ints | None = None
    test_digests: Ints | None = None
    left_out: tuple[int, ...] = ()

    @property
    def base_classes(self) -> int:
        return len(np.unique(self.train_labels[self.train_sessions == BASE]))

    def sessions_text(self) -> str:
        return sessions_text(self.class_names, self.train_labels, self.train_sessions)

    def training_rows(self, rows: Ints) -> Selection:
        return Selection.of(self.train_images, self.train_sizes, rows)

    def test_rows(self, rows: Ints) -> Selection:
        return Selection.of(self.test_images, self.test_sizes, rows)

    def tested_rows(self) -> Ints:
        """Return the rows of the test images that are not left out."""
        return np.delete(np.arange(len(self.test_labels)), list(self.left_out))

    @cached_property
    def digests(self) -> tuple[Ints, Ints]:
        """Each image's `pixel_digest`: train, then test."""
        if self.train_digests is not None and self.test_digests is not None:
            return self.train_digests, self.test_digests
        return pixel_digests(self.train_images), pixel_digests(self.test_images)

    def fingerprints(self) -> dict[str, str]:
        """Hash the labelled images, their assignment to sessions, and any rows left out."""
        train, test = self.train_labels, self.test_labels
        if self.pixels_fingerprint:
            data = packed_fingerprint(self.pixels_fingerprint, train, test)
        else:
            data = fingerprint(self.train_images, train, self.test_images, test)
        left_out = {"left_out": fingerprint(np.array(self.left_out))} if self.left_out else {}
        return {"data": data, "shots": fingerprint(self.train_sessions), **left_out}


def pixel_digest(pixels: Images) -> int:
    """Hash an image's size and pixels to 64 bits, which finds copies in any file format."""
    digest = hashlib.sha256(str(pixels.shape).encode())
    digest.update(np.ascontiguousarray(pixels).data)
    return int.from_bytes(digest.digest()[:8], signed=True)


def pixel_digests(images: Images) -> Ints:
    return np.fromiter(map(pixel_digest, images), np.int64, len(images))


def packed_fingerprint(pixels_fingerprint: str, train_labels: Ints, test_labels: Ints) -> str:
    pixels = np.frombuffer(pixels_fingerprint.encode(), dtype=np.uint8)
    return fingerprint(pixels, train_labels, pixels, test_labels)


def fingerprint(*arrays: NDArray[np.generic]) -> str:
    digest = hashlib.sha256()
    for array in arrays:
        digest.update(np.ascontiguousarray(array).data)
    return digest.hexdigest()[:16]
