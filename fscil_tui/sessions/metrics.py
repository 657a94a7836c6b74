"""The accuracies of one session, in percent. docs/metrics.md defines them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fscil_tui.classifiers.interface import Floats
from fscil_tui.data.protocol import BASE, Ints


@dataclass(frozen=True)
class SessionMetrics:
    """The accuracies after one session. Those of the novel classes are None if there are none."""

    classes: int
    accuracy: float
    base_accuracy: float
    novel_accuracy: float | None = None
    harmonic_mean: float | None = None
    novel_only_accuracy: float | None = None


class Count(NamedTuple):
    """How many of some images were classified correctly."""

    right: int
    images: int

    @property
    def percent(self) -> float:
        return 100 * self.right / self.images


def session_metrics(scores: Floats, labels: Ints, base_classes: int) -> SessionMetrics:
    """`scores` has a row for each test image of the classes so far, and a column for each class."""
    correct, novel = scores.argmax(axis=1) == labels, labels >= base_classes
    base_count = Count(int(correct[~novel].sum()), int((~novel).sum()))
    if not novel.any():
        return SessionMetrics(scores.shape[1], base_count.percent, base_count.percent)
    among_novel = base_classes + scores[novel, base_classes:].argmax(axis=1)
    novel_count = Count(int(correct[novel].sum()), int(novel.sum()))
    alone = int((among_novel == labels[novel]).sum())
    return _from_counts(scores.shape[1], base_count, novel_count, alone)


class BaseScores:
    """Gives the metrics of any novel classes beside base scores that no session changes."""

    def __init__(self, scores: Floats, labels: Ints) -> None:
        """`scores` is base classes x all test images."""
        self.classes, self.best = len(scores), scores.max(0)
        self.choices: Ints = scores.argmax(0)
        self._right = np.flatnonzero(self.choices == labels)
        self._images = int((labels < self.classes).sum())
        # Each base image's score for its true class. A novel image's entry is never read.
        self._own = scores[labels.clip(max=self.classes - 1), np.arange(len(labels))]

    def metrics(self, novel: Floats, labels: Ints, ways: Sequence[int]) -> list[SessionMetrics]:
        """Every session at once, from novel classes x all test images. Ties go to the earlier."""
        first = Count(len(self._right), self._images).percent
        if not ways:
            return [SessionMetrics(self.classes, first, first)]
        leader = novel.copy()  # the best score among the novel classes up to each one
        for place in range(1, len(leader)):
            np.maximum(leader[place - 1], leader[place], out=leader[place])
        ends = np.cumsum(ways, dtype=np.int64)
        rivals = leader[ends - 1]
        images = np.flatnonzero(labels >= self.classes)
        places = labels[images] - self.classes
        own, tested = novel[places, images], places < ends[:, None]
        beats_earlier = (places == 0) | (own > leader[places - 1, images])
        alone = tested & beats_earlier & (own >= rivals[:, images])
        counts = zip(
            (self.classes + ends).tolist(),
            (rivals[:, self._right] <= self.best[self._right]).sum(1).tolist(),
            (alone & (own > self.best[images])).sum(1).tolist(),
            tested.sum(1).tolist(),
            alone.sum(1).tolist(),
            strict=True,
        )
        return [SessionMetrics(self.classes, first, first)] + [
            _from_counts(classes, Count(base, self._images), Count(right, shown), right_alone)
            for classes, base, right, shown, right_alone in counts
        ]

    def predictions(self, novel: Floats) -> Ints:
        if not len(novel):
            return self.choices
        among_novel: Ints = self.classes + novel.argmax(0)
        return np.where(novel.max(0) > self.best, among_novel, self.choices)

    def margins(self, novel: Floats, labels: Ints) -> Floats:
        """Each test image's best score less its true class's, if that class has arrived."""
        images = np.flatnonzero((labels >= self.classes) & (labels < self.classes + len(novel)))
        own = self._own.copy()
        own[images] = novel[labels[images] - self.classes, images]
        margins: Floats = np.vstack([self.best, novel]).max(0) - own
        return margins


def collapsed_sessions(metrics: Sequence[SessionMetrics]) -> list[int]:
    """The sessions that fell to chance from a base session well above it."""
    fallen = [n for n, each in enumerate(metrics) if each.accuracy < 2 * 100 / each.classes]
    return [] if BASE in fallen else fallen


def confusion_matrix(predictions: Ints, labels: Ints, classes: int) -> Ints:
    """Counts of images, with a row for each true class and a column for each predicted one."""
    cells = labels * classes + predictions
    return np.bincount(cells, minlength=classes**2).reshape(classes, classes)


def _from_counts(classes: int, base: Count, novel: Count, right_alone: int) -> SessionMetrics:
    if not novel.images:  # classes that were taught without test images
        return SessionMetrics(classes, base.percent, base.percent)
    total = base.percent + novel.percent
    return SessionMetrics(
        classes,
        Count(base.right + novel.right, base.images + novel.images).percent,
        base.percent,
        novel.percent,
        harmonic_mean=2 * base.percent * novel.percent / total if total else 0.0,
        novel_only_accuracy=Count(right_alone, novel.images).percent,
    )
