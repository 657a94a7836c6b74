"""How each class fared in a result's last session."""

from dataclasses import dataclass, fields, replace
from pathlib import Path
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


@dataclass(frozen=True)
class ClassDetails:
    """What a result keeps of each class in its last session, for plots and the dashboard."""

    names: list[str]
    sessions: Ints  # the session in which each class arrived
    confusion: Ints  # true class x predicted class
    relations: Floats  # cosines between the classes' embedded prototypes
    images: ImageDetails | None = None  # version 0.1.0 did not keep them
    draws: DrawOutcomes | None = None  # for a result with draws, since version 0.4.0

    def shares_wrong(self, draws: int | None) -> dict[int, float] | None:
        """By id, the share of a result's `draws` in which each image was wrong, if it ever was.

        None if that was not kept.
        """
        if draws and self.draws:
            ids, shares = self.draws.ever_wrong_ids, self.draws.times_wrong / draws
            return dict(zip(ids.tolist(), shares.tolist(), strict=True))
        if draws or not self.images:
            return None
        return dict.fromkeys(self.images.wrong_ids.tolist(), 1.0)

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
