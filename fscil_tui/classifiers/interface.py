"""What a classifier is given, and what it must do."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from fscil_tui.components import Component, suggest
from fscil_tui.data.protocol import Ints

Floats = NDArray[np.float32]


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


def unit(rows: Floats) -> Floats:
    lengths: Floats = np.linalg.norm(rows, axis=-1, keepdims=True)
    units: Floats = np.divide(rows, lengths.clip(min=1e-12))
    return units


def unit_parts(features: Floats, model: TrainedModel) -> Floats:
    """Normalise each part alone, so that a dot product adds up the parts' cosines."""
    return np.hstack([unit(part) for part in model.split(features).values()])


def class_means(features: Floats, labels: Ints) -> Floats:
    """One row for each label present, in ascending order."""
    means = [features[labels == label].mean(0, dtype=np.float64) for label in np.unique(labels)]
    return np.array(means, dtype=np.float32)
