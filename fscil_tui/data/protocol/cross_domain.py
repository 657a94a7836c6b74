"""Base classes from one data set, and the sessions from another."""

from collections.abc import Sequence
from typing import Any, cast

import numpy as np
from PIL import Image

from fscil_tui.data.benchmark import Benchmark, Images, Selection, Sizes
from fscil_tui.data.images.decoding import stretched
from fscil_tui.data.protocol import BASE, SPARE, Ints


def joined(first: Benchmark, second: Benchmark, second_title: str) -> Benchmark:
    """Join one benchmark's base classes to a second's novel classes, or to all if it has none.

    The second's images take the size at which the first's are kept.
    """
    base = first.base_classes
    skipped = second.base_classes if second.base_classes < len(second.class_names) else 0
    tested = first.tested_rows(), second.tested_rows()
    train_rows = (
        np.flatnonzero(first.train_labels < base),
        np.flatnonzero(second.train_labels >= skipped),
    )
    test_rows = (
        tested[0][first.test_labels[tested[0]] < base],
        tested[1][second.test_labels[tested[1]] >= skipped],
    )

    def both(rows: tuple[Ints, Ints], ours: Ints, theirs: Ints) -> Ints:
        return np.concatenate([ours[rows[0]], theirs[rows[1]]])

    train = first.training_rows(train_rows[0]), second.training_rows(train_rows[1])
    test = first.test_rows(test_rows[0]), second.test_rows(test_rows[1])
    has_sizes = first.train_sizes is not None or second.train_sizes is not None
    names, shift = first.class_names[:base], base - skipped
    novel = [f"{n} ({second_title})" if n in names else n for n in second.class_names[skipped:]]
    sessions = np.where(second.train_sessions == BASE, SPARE, second.train_sessions)
    return Benchmark(
        class_names=[*names, *novel],
        train_images=cast(Images, _JoinedImages(*train)),
        train_labels=both(train_rows, first.train_labels, second.train_labels + shift),
        train_sessions=both(train_rows, first.train_sessions, sessions),
        test_images=cast(Images, _JoinedImages(*test)),
        test_labels=both(test_rows, first.test_labels, second.test_labels + shift),
        mean=first.mean,
        deviation=first.deviation,
        standard_shots=second.standard_shots,
        train_sizes=_sizes(train) if has_sizes else None,
        test_sizes=_sizes(test) if has_sizes else None,
        pixels_fingerprint=first.fingerprints()["data"] + second.fingerprints()["data"],
        shots_origin=f"from {second_title}",
        warnings=[*first.warnings, *second.warnings],
        altered=first.altered or second.altered,
        train_digests=both(train_rows, first.digests[0], second.digests[0]),
        test_digests=both(test_rows, first.digests[1], second.digests[1]),
    )


def _sizes(selections: Sequence[Selection]) -> Sizes:
    return np.concatenate([each.sizes for each in selections])


class _JoinedImages:
    """Two selections read as one array, without copying their memory maps."""

    def __init__(self, first: Selection, second: Selection) -> None:
        self._first, self._second = first, second
        self.shape = (len(first.rows) + len(second.rows), *first.images.shape[1:])

    def __len__(self) -> int:
        return int(self.shape[0])

    def __getitem__(self, rows: Any) -> Any:
        if np.ndim(rows):
            images = [self[row] for row in rows]
            return np.array(images, dtype=np.uint8).reshape(-1, *self.shape[1:])
        first, second = self._first, self._second
        if rows < len(first.rows):
            return first.images[first.rows[rows]]
        image = Image.fromarray(second.images[second.rows[rows - len(first.rows)]])
        return stretched(image, self.shape[1], self.shape[2])
