"""The later sessions of a benchmark whose base-only result is being taught.

CTRL-FSCIL gives out its proxies, and draws its batches, in the order of the classes and the shots.
A folder has lost that order, so it is restored here for whatever the benchmark would have shown.
"""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from fscil_tui.classifiers.interface import Floats
from fscil_tui.data.protocol import BASE, Ints
from fscil_tui.errors import InputError
from fscil_tui.inference.learned import Learned
from fscil_tui.inference.twins import NO_TWIN, twins
from fscil_tui.store import FORMAT, check_format
from fscil_tui.store.npz_file import read_npz, write_npz


@dataclass(frozen=True)
class Awaited:
    names: list[str]  # all of the benchmark's, by label
    features: Floats  # these two of its shots
    labels: Ints

    @classmethod
    def of(cls, learned: Learned) -> "Awaited | None":
        cached, path = learned.cached, learned.run.awaited_file
        if len(cached.class_names) > len(learned.class_names):
            shots = cached.train_sessions > BASE
            return cls(cached.class_names, cached.train_features[shots], cached.train_labels[shots])
        if not path.exists():
            return None
        arrays = read_npz(path)
        try:
            check_format(int(arrays["format"]), path)
            return cls(arrays["names"].tolist(), arrays["features"], arrays["labels"])
        except KeyError:
            raise InputError(f"{path} is damaged; delete it") from None

    def write(self, path: Path) -> None:
        write_npz(path, {"format": FORMAT, **vars(self)})

    def class_order(self, names: list[str]) -> list[str]:
        """The benchmark's classes come first."""
        ours = [name for name in self.names if name in names]
        return [*ours, *(name for name in names if name not in ours)]

    def shot_order(self, features: Floats, names: list[str]) -> Ints:
        """For shots of these classes. The benchmark's own come first."""
        labels = np.array([self.names.index(n) if n in self.names else -1 for n in names])
        places = twins(features, labels, self.features, self.labels)
        return np.argsort(np.where(places == NO_TWIN, len(self.labels), places), kind="stable")
