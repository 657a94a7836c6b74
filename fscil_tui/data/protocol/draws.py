"""Other shots, ways and orders of the novel classes, from the images that a run has cached."""

from dataclasses import dataclass

import numpy as np

from fscil_tui.data.protocol import BASE, SPARE, Counts, Ints, class_rows
from fscil_tui.errors import InputError


@dataclass(frozen=True)
class Draw:
    """One choice of the novel classes' shots, and of the order in which they arrive."""

    shots: list[Ints]  # the training rows of each session after the base one
    ways: list[int]
    places: Ints  # for each class, the label that it takes by its order of arrival

    def base_only(self) -> "Draw":
        return Draw([], [], self.places)


class Pools:
    """The images that each novel class's shots can be drawn from.

    They are its own shots and its spare images. `way` and `shot` default to the run's own.
    """

    def __init__(
        self, labels: Ints, sessions: Ints, ids: Ints, way: Counts | None, shot: Counts | None
    ) -> None:
        self.base_classes = int(labels[sessions == BASE].max()) + 1
        rows = np.flatnonzero((labels >= self.base_classes) & (sessions >= SPARE))
        rows = rows[np.argsort(ids[rows], kind="stable")]  # so that other runs draw the same
        pools = [rows[each] for each in class_rows(labels[rows])]
        if not pools and (way is not None or shot is not None):
            raise InputError(
                "--way and --shot need novel classes, and all of these are base classes; add "
                "--validation to hold some out"
            )
        self.sizes = np.array([len(pool) for pool in pools], dtype=np.int64)
        self._present = np.arange(self.sizes.max(initial=0)) < self.sizes[:, None]
        self._rows = np.zeros(self._present.shape, dtype=np.int64)
        for place, pool in enumerate(pools):
            self._rows[place, : len(pool)] = pool
        self._is_shot = self._present & (sessions[self._rows] > BASE)
        own_counts = self._is_shot.sum(axis=1)
        arrivals = np.array([sessions[pool].max() for pool in pools], dtype=np.int64)
        own_ways = np.bincount(arrivals)[1:].tolist()
        self.ways = own_ways if way is None else _session_ways(len(pools), way)
        if isinstance(shot, list) and len(shot) != len(self.ways):
            raise InputError(
                f"--shot lists {len(shot)} sessions, and there are {len(self.ways)} after the "
                "base one; give a number for each, or one for all"
            )
        each_session = np.broadcast_to(shot or 0, len(self.ways))
        self.counts = own_counts if shot is None else np.repeat(each_session, self.ways)
        self.is_own = self.ways == own_ways and np.array_equal(self.counts, own_counts)
        if (self.counts > self.sizes).any():
            raise InputError(
                f"--shot {shot} needs {self.counts.max()} images of each novel class, and these "
                f"features hold as few as {self.sizes.min()}. A run caches more with a larger "
                "data.spare_images"
            )

    @property
    def has_spares(self) -> bool:
        return bool((self.sizes > self.counts).any())

    def own(self) -> Draw:
        """Return the draw that takes the run's own shots first, then spare images as needed."""
        classes, most = len(self.sizes), self.sizes.max(initial=0)
        places = np.arange(most)
        return self._by_keys(np.where(self._is_shot, places - most, places), np.arange(classes))

    def drawn(self, seed: int, index: int, shuffle_classes: bool) -> Draw:
        """Return draw number `index`. Fewer shots are a subset of more."""
        random, classes = np.random.default_rng([seed, index]), len(self.sizes)
        keys = random.random(self._rows.shape)
        order = random.permutation(classes) if shuffle_classes else np.arange(classes)
        return self._by_keys(keys, order)

    def _by_keys(self, keys: np.ndarray, order: Ints) -> Draw:
        """Take each class's images with the lowest keys as its shots. Classes arrive in `order`."""
        if not self.ways:
            return Draw([], [], np.arange(self.base_classes))
        keys, most = np.where(self._present, keys, np.inf), self.counts.max()
        each = np.arange(len(keys))[:, None]
        lowest = np.argpartition(keys, most - 1, axis=1)[:, :most]
        chosen = self._rows[each, lowest[each, keys[each, lowest].argsort(axis=1)]]
        wanted = np.arange(chosen.shape[1]) < self.counts[:, None]
        groups = np.split(order, np.cumsum(self.ways)[:-1])
        shots = [np.sort(chosen[group][wanted[group]]) for group in groups]
        places = np.concatenate([np.arange(self.base_classes), self.base_classes + order.argsort()])
        return Draw(shots, self.ways, places)


def _session_ways(classes: int, way: Counts) -> list[int]:
    """Return each session's way. With one `way` for all, the last takes the classes left."""
    if not isinstance(way, int):
        if sum(way) != classes:
            raise InputError(f"--way adds up to {sum(way)}, and there are {classes} novel classes")
        return list(way)
    if way > classes:
        raise InputError(f"--way {way} is more than the {classes} novel classes")
    return [min(way, classes - start) for start in range(0, classes, way)]
