"""How each class fared in a result's last session."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import NamedTuple
from zipfile import BadZipFile

import numpy as np
from numpy.typing import NDArray

from fscil_tui.classifiers.interface import Floats
from fscil_tui.data.protocol import Ints
from fscil_tui.errors import InputError
from fscil_tui.files import replacing
from fscil_tui.store import FORMAT, check_format

SHOTS_KEPT = 20  # of each class


@dataclass(frozen=True)
class ImageDetails:
    """The wrong test images, and each class's first few shots. Ids are those of features.h5."""

    wrong_ids: Ints
    wrong_labels: Ints
    wrong_predictions: Ints
    wrong_margins: Floats  # the predicted class's score less the true class's
    shot_ids: Ints
    shot_labels: Ints


@dataclass(frozen=True)
class DrawOutcomes:
    """The test images that were wrong in the last session of any draw, and in how many."""

    ever_wrong_ids: Ints
    times_wrong: NDArray[np.uint16]


class Shares(NamedTuple):
    """A sparse value for each test image, by id. Images that are not listed have 0."""

    ids: Ints
    values: NDArray[np.float64]

    @classmethod
    def summed(cls, parts: Sequence["Shares"], weights: Sequence[float]) -> "Shares":
        """Return the weighted sum of `parts`, matched by image id."""
        ids, places = np.unique(np.concatenate([each.ids for each in parts]), return_inverse=True)
        values = [weight * each.values for each, weight in zip(parts, weights, strict=True)]
        return cls(ids, np.bincount(places, np.concatenate(values)).astype(np.float64))


@dataclass(frozen=True)
class ClassDetails:
    """What a result keeps of each class in its last session, for plots and the dashboard."""

    names: list[str]
    sessions: Ints  # the session in which each class arrived
    confusion: Ints  # true class x predicted class
    relations: Floats  # cosines between the classes' embedded prototypes
    images: ImageDetails | None = None
    draws: DrawOutcomes | None = None

    def shares_wrong(self, draws: int | None) -> Shares | None:
        """Return the share of the `draws` in which each image was wrong, if that was stored."""
        if draws and self.draws:
            return Shares(self.draws.ever_wrong_ids, self.draws.times_wrong / draws)
        if draws or not self.images:
            return None
        return Shares(self.images.wrong_ids, np.ones(len(self.images.wrong_ids)))

    def write(self, path: Path) -> None:
        arrays = {key: value for key, value in vars(self).items() if key not in ("images", "draws")}
        for part in filter(None, (self.images, self.draws)):
            arrays |= vars(part)
        with replacing(path) as scratch, scratch.open("wb") as file:
            np.savez_compressed(file, format=FORMAT, **arrays)

    @classmethod
    def read(cls, path: Path) -> "ClassDetails":
        try:
            with path.open("rb") as raw, np.load(raw) as file:
                check_format(int(file["format"]), path)
                names, images = file["names"].tolist(), None
                if "wrong_ids" in file:
                    images = ImageDetails(*(file[each.name] for each in fields(ImageDetails)))
                own = cls(names, file["sessions"], file["confusion"], file["relations"], images)
                if "times_wrong" not in file:
                    return own
                return replace(own, draws=DrawOutcomes(file["ever_wrong_ids"], file["times_wrong"]))
        except (OSError, ValueError, KeyError, EOFError, BadZipFile) as error:
            raise InputError(f"{path} is damaged ({error}); evaluate the run again") from None
