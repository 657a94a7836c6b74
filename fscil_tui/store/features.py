"""features.h5: all that the incremental sessions need."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray

from fscil_tui.classifiers.interface import Floats, TrainedModel
from fscil_tui.data.benchmark import fingerprint
from fscil_tui.data.protocol import BASE, Counts, Ints, class_rows
from fscil_tui.data.protocol.draws import Pools
from fscil_tui.data.protocol.validation import validation_split
from fscil_tui.errors import InputError
from fscil_tui.files import replacing
from fscil_tui.setting import Tested
from fscil_tui.store import FORMAT, check_format
from fscil_tui.store.hdf5_file import own_datasets

_ARRAYS = (
    "train_features",
    "train_labels",
    "train_sessions",
    "train_ids",
    "test_features",
    "test_labels",
    "test_ids",
    "train_first_layer",
)
_DIGESTS = ("train_digests", "test_digests")


class NoFeaturesError(InputError):
    """features.h5 is missing or damaged, so it is safe to write a new one."""


@dataclass(frozen=True)
class FeatureSet:
    """A run's features, labels and sessions. Ids are rows of the data set's own splits."""

    class_names: list[str]
    model: TrainedModel
    standard_shots: bool
    train_features: Floats
    train_labels: Ints
    train_sessions: Ints
    train_ids: Ints
    test_features: Floats
    test_labels: Ints
    test_ids: Ints
    train_first_layer: Floats  # for CKA; no columns if the backbone has no such layer
    train_digests: Ints | None = None  # these two of each image's pixels, if known
    test_digests: Ints | None = None

    def prototypes(self) -> Floats:
        """Return each class's mean over its base images or its shots."""
        shown = np.flatnonzero(self.train_sessions >= BASE)
        classes = (shown[rows] for rows in class_rows(self.train_labels[shown]))
        means = [self.train_features[rows].mean(0, dtype=np.float64) for rows in classes]
        return np.array(means, dtype=np.float32)

    def arrays(self) -> dict[str, NDArray[Any]]:
        """Return the arrays that have a row for each image."""
        arrays = {name: getattr(self, name) for name in (*_ARRAYS, *_DIGESTS)}
        return {name: array for name, array in arrays.items() if array is not None}

    def with_rows(self, train: NDArray[Any] | slice, test: NDArray[Any]) -> "FeatureSet":
        kept: dict[str, Any] = {
            name: array[train if name.startswith("train_") else test]
            for name, array in self.arrays().items()
        }
        return replace(self, **kept)

    def outline(self) -> "FeatureSet":
        """Return a copy without the feature columns and the head."""
        empty: dict[str, Any] = {n: a[:, :0] for n, a in self.arrays().items() if a.ndim == 2}
        return replace(self, model=replace(self.model, head={}), **empty)

    def untested_classes(self) -> list[str]:
        """Name the classes without a test image, which only `teach` can leave."""
        counts = np.bincount(self.test_labels, minlength=len(self.class_names))
        return [self.class_names[label] for label in np.flatnonzero(counts == 0)]

    def pools(self, way: Counts | None = None, shot: Counts | None = None) -> Pools:
        """Return the training rows arranged for choosing sessions and drawing shots."""
        return Pools(self.train_labels, self.train_sessions, self.train_ids, way, shot)

    def tested(self, pools: Pools) -> Tested:
        """Describe these sessions and the test images, for a result's setting."""
        ends = np.cumsum([0, pools.base_classes, *pools.ways]).tolist()
        names = json.dumps([sorted(self.class_names[start:end]) for start, end in pairwise(ends)])
        return Tested(
            base_classes=pools.base_classes,
            ways=tuple(pools.ways),
            shots=tuple(pools.counts.tolist()),
            test_images=len(self.test_labels),
            classes=fingerprint(np.frombuffer(names.encode(), np.uint8)),
            test_set="" if self.test_digests is None else fingerprint(np.sort(self.test_digests)),
            regrouped=not pools.is_own,
        )

    def for_validation(self, hold_out: int) -> "FeatureSet":
        """Return the validation split, which has no real novel class and no test image."""
        split = validation_split(self.train_labels, self.train_sessions, hold_out)
        held = self.with_rows(split.test_rows, np.arange(0))
        return replace(
            self,
            class_names=self.class_names[: split.classes],
            standard_shots=True,
            train_sessions=split.train_sessions,
            test_features=held.train_features,
            test_labels=held.train_labels,
            test_ids=held.train_ids,
            test_digests=held.train_digests,
        )


def write_features(path: Path, features: FeatureSet) -> None:
    # Never opened for writing under its real name: that locks readers out, or truncates it.
    with replacing(path) as scratch, h5py.File(scratch, "w", locking=False) as file:
        file.attrs["format"] = FORMAT
        file.attrs["seed"] = features.model.seed
        file.attrs["standard_shots"] = features.standard_shots
        file.attrs["part_names"] = list(features.model.parts)
        file.attrs["part_widths"] = list(features.model.parts.values())
        file["class_names"] = np.array(features.class_names, dtype=h5py.string_dtype())
        file["prototypes"] = features.prototypes()
        for name, array in features.arrays().items():
            file[name] = array
        head = file.create_group("head")
        for name, array in features.model.head.items():
            head[name] = array


def read_features(path: Path, *, only_labels: bool = False, mapped: bool = False) -> FeatureSet:
    """Read a features.h5. `only_labels` skips the features, and `mapped` memory-maps them."""

    def read(array: h5py.Dataset) -> Any:
        if array.ndim == 2 and only_labels:
            return array[:, :0]
        if array.ndim == 2 and mapped and (offset := array.id.get_offset()):
            return np.memmap(path, array.dtype, "r", offset, array.shape)
        return array[()]

    with _open_features(path) as file:
        widths = file.attrs["part_widths"].tolist()
        return FeatureSet(
            class_names=file["class_names"].asstr()[()].tolist(),
            model=TrainedModel(
                parts=dict(zip(file.attrs["part_names"], widths, strict=True)),
                head={name: each[...] for name, each in own_datasets(file["head"], path).items()},
                seed=int(file.attrs["seed"]),
            ),
            standard_shots=bool(file.attrs["standard_shots"]),
            **{name: read(file[name]) for name in _ARRAYS},
            **{name: file[name][()] for name in _DIGESTS if name in file},
        )


def read_class_names(path: Path) -> list[str]:
    with _open_features(path) as file:
        return list(file["class_names"].asstr()[()])


def check_self_contained(path: Path) -> None:
    """Refuse a file that points into others, or may claim more data than it holds."""
    with _open_features(path) as file:
        arrays = own_datasets(file, path).values()
        if any(each.chunks for each in arrays):
            raise InputError(f"{path} has filters, which we never write")
        if sum(each.nbytes for each in arrays) > path.stat().st_size:
            raise InputError(f"{path} claims more data than it holds")


@contextmanager
def _open_features(path: Path) -> Iterator[h5py.File]:
    try:
        with h5py.File(path, "r", locking=False) as file:
            check_format(int(file.attrs["format"]), path)
            yield file
    except FileNotFoundError:
        raise NoFeaturesError(f"{path} is gone") from None
    except PermissionError:
        raise
    except (OSError, KeyError) as error:
        raise NoFeaturesError(f"{path} is damaged ({error})") from None
