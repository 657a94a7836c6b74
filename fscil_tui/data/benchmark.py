"""A data set in memory, with its protocol."""

import hashlib
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fscil_tui.data.protocol import BASE, Ints

Images = NDArray[np.uint8]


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

    @property
    def base_classes(self) -> int:
        return len(np.unique(self.train_labels[self.train_sessions == BASE]))

    def fingerprints(self) -> dict[str, str]:
        images = (self.train_images, self.train_labels, self.test_images, self.test_labels)
        return {"data": fingerprint(*images), "shots": fingerprint(self.train_sessions)}


def fingerprint(*arrays: NDArray[np.generic]) -> str:
    digest = hashlib.sha256()
    for array in arrays:
        digest.update(np.ascontiguousarray(array).data)
    return digest.hexdigest()[:16]
