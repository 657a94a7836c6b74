"""The accuracies of one session, in percent. docs/metrics.md defines them."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fscil_tui.classifiers.interface import Floats
from fscil_tui.data.protocol import Ints


@dataclass(frozen=True)
class SessionMetrics:
    classes: int
    accuracy: float
    base_accuracy: float
    novel_accuracy: float | None = None
    harmonic_mean: float | None = None
    novel_only_accuracy: float | None = None


def session_metrics(scores: Floats, labels: Ints, base_classes: int) -> SessionMetrics:
    """`scores` has a row for each test image of the classes so far, and a column for each class."""
    classes = scores.shape[1]
    correct, novel = scores.argmax(axis=1) == labels, labels >= base_classes
    base_accuracy = _percent(correct[~novel])
    if not novel.any():
        return SessionMetrics(classes, _percent(correct), base_accuracy)
    novel_accuracy = _percent(correct[novel])
    among_novel = base_classes + scores[novel, base_classes:].argmax(axis=1)
    total = base_accuracy + novel_accuracy
    return SessionMetrics(
        classes,
        _percent(correct),
        base_accuracy,
        novel_accuracy,
        harmonic_mean=2 * base_accuracy * novel_accuracy / total if total else 0.0,
        novel_only_accuracy=_percent(among_novel == labels[novel]),
    )


def confusion_matrix(scores: Floats, labels: Ints) -> Ints:
    classes = scores.shape[1]
    cells = labels * classes + scores.argmax(axis=1)
    return np.bincount(cells, minlength=classes**2).reshape(classes, classes)


def _percent(correct: NDArray[np.bool_]) -> float:
    return 100 * int(correct.sum()) / len(correct)
