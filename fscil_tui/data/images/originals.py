"""Telling a benchmark's original images from a cropped, resized or recompressed copy."""

import hashlib
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from fscil_tui.data.benchmark import Benchmark, Images, Sizes, fingerprint
from fscil_tui.data.protocol import Ints

NOT_THE_ORIGINALS = (
    "these are not the original images, so results are marked and stay apart from the papers'"
)


def digest_in_any_order(images: Images, labels: Ints) -> str:
    each = (
        hashlib.sha256(b"%d " % label + image.tobytes()).digest()
        for image, label in zip(images, labels, strict=True)
    )
    return hashlib.sha256(b"".join(sorted(each))).hexdigest()[:16]


def has_sizes(benchmark: Benchmark, pinned: Mapping[str, tuple[int, int]]) -> bool:
    """Whether the named files have these heights and widths."""
    names = [*(benchmark.train_names or []), *(benchmark.test_names or [])]
    found = dict(zip(names, map(tuple, _image_sizes(benchmark).tolist()), strict=True))
    return all(found.get(name) == size for name, size in pinned.items())


def is_resized(benchmark: Benchmark, usual_side: int) -> bool:
    """Whether all photos share their short or their long side, or most are below `usual_side`."""
    short, long = np.sort(_image_sizes(benchmark), axis=1).T
    return bool(np.ptp(short) == 0 or np.ptp(long) == 0 or np.median(short) < usual_side)


def as_altered(benchmark: Benchmark) -> Benchmark:
    """Mark a copy as altered, with a hash of its test images' own sizes."""
    return replace(benchmark, altered=fingerprint(np.asarray(benchmark.test_sizes)))


def _image_sizes(benchmark: Benchmark) -> Sizes:
    return np.vstack([np.asarray(benchmark.train_sizes), np.asarray(benchmark.test_sizes)])
