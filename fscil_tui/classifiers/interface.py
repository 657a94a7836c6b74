"""What a classifier is given, and what it must do."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import ClassVar, Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

from fscil_tui.components import Component, suggest
from fscil_tui.data.protocol import Ints, class_rows

Floats = NDArray[np.float32]
Description = TypeVar("Description")

BLOCK_ROWS = 4096


@dataclass(frozen=True)
class TrainedModel:
    """What base training leaves for the sessions, apart from the features themselves."""

    parts: dict[str, int]  # the width of each part of a feature vector, in order
    head: dict[str, Floats] = field(default_factory=dict)
    seed: int = 0

    def split(self, features: Floats) -> dict[str, Floats]:
        borders = np.cumsum(list(self.parts.values()))[:-1]
        return dict(zip(self.parts, np.split(features, borders, axis=1), strict=True))


class Learner(ABC):
    @abstractmethod
    def learn(self, features: Floats, labels: Ints) -> None:
        """Take one session's samples, base session first. Labels continue from the last call."""

    @abstractmethod
    def scores(self, features: Floats) -> Floats:
        """N x classes learned so far; the highest score is the prediction."""

    def embed(self, features: Floats) -> Floats:
        """Map features to the space in which this classifier compares classes."""
        return features


class ClassWiseLearner(Learner, Generic[Description]):
    """A class's score rests on its own samples and the base session alone, and never changes.

    So the test images are embedded once, and a draw of shots scores only its novel classes.
    """

    def __init__(self) -> None:
        self.classes: list[Description] = []

    def fit_base(self, features: Floats, labels: Ints) -> None:
        """Settle whatever `embed` needs."""

    @abstractmethod
    def describe(self, features: Floats, labels: Ints) -> list[Description]:
        """Each class of one session, in ascending order, without changing the learner."""

    @abstractmethod
    def match(self, classes: Sequence[Description], embedded: Floats) -> Floats:
        """Classes x N scores. A row must not depend on the other classes."""

    def learn(self, features: Floats, labels: Ints) -> None:
        if not self.classes:
            self.fit_base(features, labels)
        self.classes += self.describe(features, labels)

    def scores(self, features: Floats) -> Floats:
        return self.match(self.classes, self.embed(features)).T


class Classifier(Component):
    needs_method: ClassVar[str | None] = None  # whose head it continues to train

    parts: list[str] | None = None

    @abstractmethod
    def build(self, model: TrainedModel) -> Learner:
        """A learner that knows no class yet."""

    def check_method(self, method: str, part_names: list[str]) -> None:
        if self.needs_method not in (None, method):
            raise ValueError(
                f"incremental.name={self.name} needs the head that method.name="
                f"{self.needs_method} trains, and the method is {method}; "
                "use incremental.name=class_mean"
            )
        if self.parts == []:
            raise ValueError("incremental.parts is empty; write null for all parts")
        for part in self.parts or []:
            if part not in part_names:
                raise ValueError(
                    f"incremental.parts: {method} has no part {part!r}; {suggest(part, part_names)}"
                )


def l2_normalise(rows: Floats) -> Floats:
    lengths: Floats = np.sqrt(np.vecdot(rows, rows))[..., None]
    units: Floats = np.divide(rows, lengths.clip(min=1e-12))
    return units


def l2_normalise_parts(features: Floats, model: TrainedModel) -> Floats:
    """Normalise each part alone, so that a dot product adds up the parts' cosines."""
    return np.hstack([l2_normalise(part) for part in model.split(features).values()])


# The names under which plug-ins first imported these.
unit, unit_parts = l2_normalise, l2_normalise_parts


def class_means(features: Floats, labels: Ints) -> Floats:
    """One row for each label present, in ascending order."""
    means = [features[rows].mean(0, dtype=np.float64) for rows in class_rows(labels)]
    return np.array(means, dtype=np.float32)


def blocks(rows: int) -> list[slice]:
    """For work whose scratch arrays should not grow with the number of samples."""
    return [slice(start, start + BLOCK_ROWS) for start in range(0, rows, BLOCK_ROWS)]
