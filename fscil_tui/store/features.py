"""features.h5: all that the incremental sessions need."""

from dataclasses import dataclass
from pathlib import Path

import h5py
import numpy as np

from fscil_tui.classifiers.interface import Floats, TrainedModel
from fscil_tui.data.draws import Pools
from fscil_tui.data.protocol import BASE, Ints, class_rows
from fscil_tui.errors import InputError
from fscil_tui.files import replacing
from fscil_tui.store import FORMAT, check_format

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


class NoFeaturesError(InputError):
    """The file is missing or damaged, so a new one can lose nothing."""


@dataclass(frozen=True)
class FeatureSet:
    """Ids are rows of the data set's own training and test splits."""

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

    def prototypes(self, shown: Ints | None = None) -> Floats:
        """Each class's mean over those rows, or else over the images that the protocol shows."""
        if shown is None:
            shown = np.flatnonzero(self.train_sessions >= BASE)
        classes = (shown[rows] for rows in class_rows(self.train_labels[shown]))
        means = [self.train_features[rows].mean(0, dtype=np.float64) for rows in classes]
        return np.array(means, dtype=np.float32)

    def pools(self, way: int | None = None, shot: int | None = None) -> Pools:
        return Pools(self.train_labels, self.train_sessions, self.train_ids, way, shot)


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
        for name in _ARRAYS:
            file[name] = getattr(features, name)
        head = file.create_group("head")
        for name, array in features.model.head.items():
            head[name] = array


def read_features(path: Path) -> FeatureSet:
    try:
        with h5py.File(path, "r", locking=False) as file:
            attributes = file.attrs
            check_format(int(attributes["format"]), path)
            widths = attributes["part_widths"].tolist()
            return FeatureSet(
                class_names=file["class_names"].asstr()[()].tolist(),
                model=TrainedModel(
                    parts=dict(zip(attributes["part_names"], widths, strict=True)),
                    head={name: array[()] for name, array in file["head"].items()},
                    seed=int(attributes["seed"]),
                ),
                standard_shots=bool(attributes["standard_shots"]),
                **{name: file[name][()] for name in _ARRAYS},
            )
    except FileNotFoundError:
        raise NoFeaturesError(f"{path} is gone") from None
    except PermissionError:
        raise
    except (OSError, KeyError) as error:
        raise NoFeaturesError(f"{path} is damaged ({error})") from None
