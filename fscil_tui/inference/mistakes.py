"""A result's wrong test images, and the shots that each class was learned from."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from fscil_tui.components import suggest
from fscil_tui.data.images.scanning import normalised
from fscil_tui.errors import InputError
from fscil_tui.evaluation.stored_identity import missing_record_error
from fscil_tui.inference.sources import ImageFinder, Source, Split
from fscil_tui.store.store import Store
from fscil_tui.wording import printable

MOST_NAMES_SUGGESTED = 20


@dataclass(frozen=True)
class Mistake:
    """A test image that was classified wrongly."""

    source: Source
    true: str
    predicted: str
    margin: float  # the predicted class's score less the true class's

    def as_json(self) -> dict[str, Any]:
        source = self.source
        return {
            "path": printable(source.path) if source.path else None,
            "split": source.split,
            "row": source.row,
            "true": self.true,
            "predicted": self.predicted,
            "margin": self.margin,
        }


class Review:
    """The mistakes of a result's last session. With draws, they are the first draw's."""

    def __init__(self, store: Store, reference: str, data: Path | None) -> None:
        self.run, self.number = store.find_finished(reference)
        result = self.run.result(self.number)
        self.details = self.run.details(self.number)
        if self.details.images is None:
            raise missing_record_error(self.run, self.number, "each mistake")
        self._images, self.finder = self.details.images, ImageFinder(store, self.run, data)
        self._tested: Split = "train" if result.hold_out else "test"

    @property
    def test_images(self) -> int:
        return int(self.details.confusion.sum())

    def count(self, true: str | None = None, predicted: str | None = None) -> int:
        return len(self._wrong_rows(true, predicted))

    def mistakes(
        self, true: str | None = None, predicted: str | None = None, limit: int | None = None
    ) -> list[Mistake]:
        """Return the wrong images, widest margin first. Those are likeliest to be mislabelled."""
        if limit is not None and (type(limit) is not int or limit < 1):
            raise InputError(f"limit should be a whole number from 1 up, not {limit!r}")
        images, names = self._images, self.details.names
        return [
            Mistake(
                self.finder.source(self._tested, int(images.wrong_ids[place])),
                names[images.wrong_labels[place]],
                names[images.wrong_predictions[place]],
                float(images.wrong_margins[place]),
            )
            for place in self._wrong_rows(true, predicted)[:limit]
        ]

    def shots(self, name: str) -> list[Source]:
        """Return the first few training images of the class of that name."""
        ids = self._images.shot_ids[self._images.shot_labels == self.label(name)]
        return [self.finder.source("train", row) for row in ids.tolist()]

    def as_json(self, mistakes: list[Mistake]) -> dict[str, Any]:
        return {
            "run": self.run.name,
            "result": self.number,
            "test_images": self.test_images,
            "wrong": self.count(),
            "mistakes": [each.as_json() for each in mistakes],
        }

    def _wrong_rows(self, true: str | None, predicted: str | None) -> list[int]:
        images = self._images
        places = np.argsort(-images.wrong_margins, kind="stable")
        for name, labels in ((true, images.wrong_labels), (predicted, images.wrong_predictions)):
            if name is not None:
                places = places[labels[places] == self.label(name)]
        return list(places)

    def label(self, name: str) -> int:
        names = self.details.names
        for spelling in (name, normalised(name).rstrip("/")):
            if spelling in names:
                return names.index(spelling)
        hint = suggest(name, names)
        if hint.startswith("choose") and len(names) > MOST_NAMES_SUGGESTED:
            hint = f"its classes are named like {names[0]}"
        raise InputError(f"{self.run.name} has no class {name!r}; {hint}")
