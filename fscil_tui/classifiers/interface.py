"""The interface between a classifier and the sessions.

In the shapes below, N counts samples, D is the features' dimension and C counts classes.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, Generic, TypeVar

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, NonNegativeInt

from fscil_tui.classifiers.precision import needs_float64
from fscil_tui.components import Component, ProtocolKey, suggest
from fscil_tui.data.protocol import Ints, class_rows

Floats = NDArray[np.float32]  # or float64, for features far from the origin
Prototype = TypeVar("Prototype")

BLOCK_ROWS = 4096


@dataclass(frozen=True)
class TrainedModel:
    """What base training leaves for the sessions, apart from the features themselves.

    Attributes:
        parts: The name and dimension of each part of a feature vector, in order. They sum to D.
        head: The weights that the method kept for the sessions, and any text embeddings, by name.
        seed: The training seed, which a classifier should use for its own random choices.
    """

    parts: dict[str, int]
    head: dict[str, Floats] = field(default_factory=dict)
    seed: int = 0

    def split(self, features: Floats) -> dict[str, Floats]:
        """Split N x D features into a view of each part's columns."""
        borders = np.cumsum(list(self.parts.values()))[:-1]
        return dict(zip(self.parts, np.split(features, borders, axis=1), strict=True))


class Learner(ABC):
    """A classifier's state as it goes through the sessions. Write `learn` and `scores`.

    It is given each session's samples once, and never a test label. It must not change the arrays
    that it is given, and must survive `copy.deepcopy`, which starts each draw of shots. A sample's
    scores must not depend on the samples that are scored with it, unless the classifier is
    `transductive`.
    """

    _working_dtype: type[np.floating[Any]] = np.float32

    @abstractmethod
    def learn(self, features: Floats, labels: Ints) -> None:
        """Learn one session's N x D features and N labels. The base session comes first.

        Labels count the classes in the order they arrive, so they continue from the last call.
        """

    @abstractmethod
    def scores(self, features: Floats) -> Floats:
        """Return finite N x C scores of N x D features, for the classes so far. Highest wins."""

    def prepare_scores(self) -> None:  # noqa: B027
        """Do any work that `learn` puts off until `scores`, so that it counts as session time."""

    def prepare_draws(self) -> None:  # noqa: B027
        """Do any work that makes each draw of shots cheaper, before the learner is copied."""

    def learn_unlabelled(self, features: Floats) -> None:  # noqa: B027
        """Learn from `incremental.unlabelled` N x D features of the classes just learned."""

    def set_class_names(self, names: list[str]) -> None:  # noqa: B027
        """Take the names of all classes so far, by label. This is called before each session.

        A label may stand for another class in each draw, so know a class by its name.
        """

    def embed(self, features: Floats) -> Floats:
        """Map N x D features to the space in which this classifier compares classes."""
        return features

    def most_classes(self) -> int | None:
        """Return how many classes the learner has room for, or None if there is no limit."""
        return None

    def choose_precision(self, base_features: Floats, model: TrainedModel) -> None:
        """Switch `in_precision` to float64 if any part of the features is far from the origin."""
        if any(needs_float64(part) for part in model.split(base_features).values()):
            self._working_dtype = np.float64

    def in_precision(self, array: NDArray[Any]) -> Floats:
        """Cast an array to float32, or to float64 if `choose_precision` found that necessary."""
        return array.astype(self._working_dtype, copy=False)


class RestorableLearner(Learner):
    """A built-in learner whose state is saved beside each result.

    Its sessions train, so repeating them is slow and may give other weights on another machine.
    """

    shortcuts = True  # whether to train in fewer operations, which rounds differently

    def rankings(self, features: Floats) -> Floats:
        """Return scores that need only have the right order in each row, which may be cheaper."""
        return self.scores(features)

    @abstractmethod
    def learned_state(self) -> dict[str, NDArray[Any]]:
        """Return all that the learner has learned, as named arrays of numbers or text."""

    @abstractmethod
    def restore_state(self, state: dict[str, NDArray[Any]]) -> None:
        """Load a `learned_state` into this learner, which was just built."""


class EmbeddingLearner(Learner):
    """A learner whose `embed` is settled by the base session, so test images are embedded once."""

    @abstractmethod
    def score_embedded(self, embedded: Floats) -> Floats:
        """Return N x C scores for the output of `embed`."""

    def scores(self, features: Floats) -> Floats:
        parts = blocks(len(features))
        return np.vstack([self.score_embedded(self.embed(features[rows])) for rows in parts])


class ClassWiseLearner(EmbeddingLearner, Generic[Prototype]):
    """A learner that keeps one prototype for each class, as the nearest class mean (NCM) does.

    A prototype may be any object. It rests on its class's samples and the base session alone, and
    never changes. So the test images are embedded once, and a draw of shots scores only its novel
    classes. Write `compute_prototypes` and `score_prototypes`.
    """

    def __init__(self) -> None:
        self.classes: list[Prototype] = []

    def fit_base(self, features: Floats, labels: Ints) -> None:
        """Fit whatever `embed` needs to the base session's N x D features and N labels."""

    @abstractmethod
    def compute_prototypes(self, features: Floats, labels: Ints) -> list[Prototype]:
        """Return a session's prototypes by ascending label, without changing the learner."""

    @abstractmethod
    def score_prototypes(self, prototypes: Sequence[Prototype], embedded: Floats) -> Floats:
        """Return C x N scores for `embed`'s output. No row may depend on another's prototype."""

    def learn(self, features: Floats, labels: Ints) -> None:
        if not self.classes:
            self.fit_base(features, labels)
        self.classes += self.compute_prototypes(features, labels)

    def score_embedded(self, embedded: Floats) -> Floats:
        return self.score_prototypes(self.classes, embedded).T


class Classifier(Component):
    """The `incremental` section of a recipe. Subclass it, add fields, and write `build`.

    Each field is a recipe key. `fscil eval` loads this class, so import torch only inside `build`.
    """

    uses_seed: ClassVar[bool] = True  # whether it may make random choices
    needs_method: ClassVar[str | None] = None  # whose head it continues to train
    needs_text: ClassVar[bool] = False  # whether it reads the text embeddings of the classes

    parts: list[str] | None = Field(
        default=None, description="The parts of the features to classify by; null takes all."
    )
    transductive: ProtocolKey[bool] = Field(
        default=False, description="A test image's scores may depend on the session's other ones."
    )
    unlabelled: ProtocolKey[NonNegativeInt] = Field(
        default=0,
        description="Each later session also gets so many spare images of each of its classes, "
        "without labels.",
    )

    @abstractmethod
    def build(self, model: TrainedModel) -> Learner:
        """Build a learner that knows no class yet. `model.parts` holds only the chosen parts."""

    @classmethod
    def defaults_on(cls, dataset: str) -> dict[str, Any]:
        """Return the defaults that replace the fields' own on this data set, by key."""
        return {}

    def too_many_classes(self, most: int, wanted: int) -> str:
        """Return the error message for more classes than the learner's `most_classes`."""
        return f"incremental.name={self.name} has room for {most} classes, not for {wanted}"

    def check_method(self, method: str, part_names: list[str]) -> None:
        """Raise ValueError if `method` lacks the head or the parts that this classifier needs."""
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
    normalised: Floats = np.divide(rows, lengths.clip(min=1e-12))
    return normalised


def l2_normalise_parts(features: Floats, model: TrainedModel) -> Floats:
    """Normalise each part alone, so that a dot product adds up the parts' cosines."""
    return np.hstack([l2_normalise(part) for part in model.split(features).values()])


def class_means(features: Floats, labels: Ints) -> Floats:
    """Return each class's mean by ascending label, in float32 unless the features are float64."""
    means = [features[rows].mean(0, dtype=np.float64) for rows in class_rows(labels)]
    return np.array(means, dtype=np.float64 if features.dtype == np.float64 else np.float32)


def signed_power(features: Floats, power: float) -> Floats:
    """Apply Tukey's power transform, keeping the sign so that features may be negative."""
    return np.copysign(np.abs(features) ** power, features)


def blocks(rows: int, size: int | None = None) -> list[slice]:
    """Split `rows` rows into slices of `size`, which bounds the memory of temporary arrays."""
    size = size or BLOCK_ROWS
    return [slice(start, start + size) for start in range(0, rows, size)]
