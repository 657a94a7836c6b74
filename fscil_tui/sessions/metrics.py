"""The accuracies of one session, in percent. docs/metrics.md defines them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fscil_tui.classifiers.interface import Floats
from fscil_tui.data.protocol import BASE, Ints

Mask = NDArray[np.bool_]

TOP = 5


@dataclass(frozen=True)
class SessionMetrics:
    """The accuracies after one session. Those of the novel classes are None if there are none.

    Attributes:
        by_session: This row of the accuracy matrix, with None for a session without test images.
            It is empty, and `top5_accuracy` is None, for a session that an earlier release scored.
    """

    classes: int
    accuracy: float
    base_accuracy: float
    novel_accuracy: float | None = None
    harmonic_mean: float | None = None
    novel_only_accuracy: float | None = None
    top5_accuracy: float | None = None
    by_session: Sequence[float | None] = ()


class Count(NamedTuple):
    right: int
    images: int

    @property
    def percent(self) -> float:
        return 100 * self.right / self.images


def session_metrics(scores: Floats, labels: Ints, classes: Sequence[int]) -> SessionMetrics:
    """Compute a session's accuracies from the N x C scores of the classes so far.

    `classes` counts the classes after each session so far.
    """
    base_classes, correct = classes[BASE], scores.argmax(axis=1) == labels
    sessions, novel = np.searchsorted(classes, labels, side="right"), labels >= base_classes
    right, shown = (np.bincount(s, minlength=len(classes)) for s in (sessions[correct], sessions))
    as_high = (scores >= scores[np.arange(len(labels)), labels, None]).sum(axis=1)
    top5 = int((correct | (as_high <= TOP)).sum())
    alone = 0
    if novel.any():
        among_novel = base_classes + scores[novel, base_classes:].argmax(axis=1)
        alone = int((among_novel == labels[novel]).sum())
    return _from_counts(classes[-1], right.tolist(), shown.tolist(), alone, top5)


class BaseScores:
    """The fixed base-class scores, which give the metrics once novel scores are added."""

    def __init__(self, scores: Floats, labels: Ints) -> None:
        """Summarise `scores`, which is base classes x all test images."""
        self.classes, self.best = len(scores), scores.max(0)
        self.choices: Ints = scores.argmax(0)
        is_base = labels < self.classes
        self._right = np.flatnonzero(self.choices == labels)
        self._images, self._novel_images = int(is_base.sum()), np.flatnonzero(~is_base)
        # Each base image's score for its true class. A novel image's entry is never read.
        self._own = scores[labels.clip(max=self.classes - 1), np.arange(len(labels))]
        # For top-5: how many classes score as high as a base image's own, itself included, and a
        # novel image's highest base scores.
        self._as_high = (scores >= self._own).sum(0).clip(max=TOP + 1)
        self._highest = np.ascontiguousarray(np.sort(scores.T[~is_base])[:, -TOP:].T)
        in_top = is_base & ((self._as_high <= TOP) | (self.choices == labels))
        top5 = int(in_top.sum())
        self._first = _from_counts(self.classes, [len(self._right)], [self._images], 0, top5)

    def metrics(
        self, novel: Floats, labels: Ints, ways: Sequence[int], is_right: Mask | None = None
    ) -> list[SessionMetrics]:
        """Compute every session's metrics from `novel`, novel classes x all test images.

        Ties go to the earlier class. `is_right` is filled with the last session's correct images.
        """
        if not ways:
            return [self._first]
        leader = novel.copy()  # the best score among the novel classes up to each one
        for place in range(1, len(leader)):
            np.maximum(leader[place - 1], leader[place], out=leader[place])
        ends, images = np.cumsum(ways, dtype=np.int64), self._novel_images
        rivals, places = leader[ends - 1], labels[images] - self.classes
        arrivals = np.repeat(np.arange(len(ways)), ways)[places]
        own, tested = novel[places, images], places < ends[:, None]
        beats_earlier = (places == 0) | (own > leader[places - 1, images])
        alone = tested & beats_earlier & (own >= rivals.take(images, axis=1))
        right_base = rivals.take(self._right, axis=1) <= self.best[self._right]
        right_novel = alone & (own > self.best[images])
        if is_right is not None:
            is_right[self._right], is_right[images] = right_base[-1], right_novel[-1]
        shown = [self._images, *np.bincount(arrivals, minlength=len(ways)).tolist()]
        metrics = [self._first]
        for k, in_top in enumerate(self._in_top(novel, own, ways)):
            in_top[self._right] |= right_base[k]
            in_top[images] = (in_top[images] & tested[k]) | right_novel[k]
            right = np.bincount(arrivals[right_novel[k]], minlength=k + 1).tolist()
            counts = (int(np.count_nonzero(each)) for each in (right_base[k], alone[k], in_top))
            base, right_alone, top5 = counts
            classes = self.classes + int(ends[k])
            metrics.append(_from_counts(classes, [base, *right], shown[: k + 2], right_alone, top5))
        return metrics

    def _in_top(self, novel: Floats, own_novel: Floats, ways: Sequence[int]) -> Iterator[Mask]:
        """Yield, per session, whether at most TOP classes score as high as each image's own."""
        # A draw spends its time here, and narrow integers add up several times as fast.
        own, as_high = self._own.copy(), self._as_high.astype(np.min_scalar_type(len(novel) + 6))
        own[self._novel_images] = own_novel
        as_high[self._novel_images] = (self._highest >= own_novel).sum(0, dtype=np.uint8)
        rows = iter((novel >= own).view(np.uint8))
        for way in ways:
            for row in islice(rows, way):
                as_high += row
            yield as_high <= TOP

    def predictions(self, novel: Floats) -> Ints:
        """Predict among base and novel classes, given novel scores as (classes, images)."""
        if not len(novel):
            return self.choices
        among_novel: Ints = self.classes + novel.argmax(0)
        return np.where(novel.max(0) > self.best, among_novel, self.choices)

    def margins(self, novel: Floats, labels: Ints) -> Floats:
        """Return each test image's best score less its true class's, if that class has arrived."""
        images = np.flatnonzero((labels >= self.classes) & (labels < self.classes + len(novel)))
        own = self._own.copy()
        own[images] = novel[labels[images] - self.classes, images]
        margins: Floats = np.vstack([self.best, novel]).max(0) - own
        return margins


def collapsed_sessions(metrics: Sequence[SessionMetrics]) -> list[int]:
    """List the sessions below twice chance accuracy, unless the base session is one of them."""
    fallen = [n for n, each in enumerate(metrics) if each.accuracy < 2 * 100 / each.classes]
    return [] if BASE in fallen else fallen


def confusion_matrix(predictions: Ints, labels: Ints, classes: int) -> Ints:
    """Count images, with a row for each true class and a column for each predicted one."""
    cells = labels * classes + predictions
    return np.bincount(cells, minlength=classes**2).reshape(classes, classes)


def _from_counts(
    classes: int, right: list[int], shown: list[int], right_alone: int, top5: int
) -> SessionMetrics:
    """Build the metrics. `right` and `shown` count the test images of each session so far."""
    base, novel = Count(right[BASE], shown[BASE]), Count(sum(right[1:]), sum(shown[1:]))
    row = [100 * r / n if n else None for r, n in zip(right, shown, strict=True)]
    in_top = Count(top5, sum(shown)).percent
    if not novel.images:  # also for classes that were taught without test images
        return SessionMetrics(classes, base.percent, base.percent, None, None, None, in_top, row)
    total = base.percent + novel.percent
    return SessionMetrics(
        classes,
        Count(sum(right), sum(shown)).percent,
        base.percent,
        novel.percent,
        harmonic_mean=2 * base.percent * novel.percent / total if total else 0.0,
        novel_only_accuracy=Count(right_alone, novel.images).percent,
        top5_accuracy=in_top,
        by_session=row,
    )
