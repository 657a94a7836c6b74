"""The incremental protocol, step by step, for any learner, whether of features or of images.

    for session in sessions_of(train_labels, train_sessions, test_labels, draw):
        learn from the training rows `session.rows`, whose labels are `session.labels`
        graded.append(session.grade(scores of the test rows `session.test_rows`, name))
    Sessions.of(graded, ...)

A learner is handed rows and their labels, never a `Session`, which holds the test labels.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from fscil_tui.classifiers.interface import Floats, l2_normalise
from fscil_tui.data.draws import Draw
from fscil_tui.data.protocol import BASE, Ints
from fscil_tui.errors import RunError
from fscil_tui.evaluation.metrics import SessionMetrics, confusion_matrix, session_metrics
from fscil_tui.store.class_details import ClassDetails


@dataclass(frozen=True)
class Graded:
    metrics: SessionMetrics
    predictions: Ints  # for the session's test rows


@dataclass(frozen=True)
class Session:
    """Labels count the classes in the order that they arrive."""

    number: int
    rows: Ints  # all the training images that it may see
    labels: Ints
    classes: int  # so far, its own included
    test_rows: Ints  # the test images of those classes
    _test_labels: Ints = field(repr=False)
    _base_classes: int

    def grade(self, scores: Floats, learner_name: str) -> Graded:
        """`scores` is test rows x classes; the highest score is the prediction."""
        shape = (len(self.test_rows), self.classes)
        check_scores(scores, shape, f"session {self.number}", learner_name)
        return Graded(
            session_metrics(scores, self._test_labels, self._base_classes), scores.argmax(1)
        )


def sessions_of(
    train_labels: Ints, train_sessions: Ints, test_labels: Ints, draw: Draw
) -> list[Session]:
    """The base session, then those of the draw. `Pools.own` gives the standard one."""
    base_rows = np.flatnonzero(train_sessions == BASE)
    base_classes = int(train_labels[base_rows].max()) + 1
    tests, sessions = draw.places[test_labels], []
    for number, rows in enumerate([base_rows, *draw.shots]):
        classes = base_classes + sum(draw.ways[:number])
        labels, tested = draw.places[train_labels[rows]], np.flatnonzero(tests < classes)
        sessions.append(Session(number, rows, labels, classes, tested, tests[tested], base_classes))
    return sessions


def check_scores(scores: Floats, shape: tuple[int, int], where: str, learner_name: str) -> None:
    if np.shape(scores) != shape or not np.isfinite(scores).all():
        raise RunError(
            f"in {where}, the {learner_name} classifier did not give a finite score for each "
            "image and class. If it has a learning rate, lower that"
        )


@dataclass(frozen=True)
class Sessions:
    """One pass through the protocol."""

    metrics: list[SessionMetrics]
    details: ClassDetails
    predictions: Ints  # for the last session's test rows, as indices into `details.names`

    @classmethod
    def of(
        cls,
        metrics: Sequence[SessionMetrics],
        last: Session,
        predictions: Ints,
        names: Sequence[str],
        prototypes: Floats,
    ) -> "Sessions":
        """`names` and `prototypes` are in order of arrival; the latter in the learner's space."""
        arrived = np.diff([0, *(each.classes for each in metrics)])
        normalised = l2_normalise(prototypes)
        details = ClassDetails(
            names=list(names),
            sessions=np.repeat(np.arange(len(metrics)), arrived),
            confusion=confusion_matrix(predictions, last._test_labels, last.classes),
            relations=normalised @ normalised.T,
        )
        return cls(list(metrics), details, predictions)

    def warnings(self) -> list[str]:
        fallen = ", ".join(map(str, collapsed_sessions(self.metrics)))
        return [f"collapsed to chance in session {fallen}"] if fallen else []


def collapsed_sessions(metrics: Sequence[SessionMetrics]) -> list[int]:
    """Those that fell to chance from a base session well above it."""
    fallen = [n for n, each in enumerate(metrics) if each.accuracy < 2 * 100 / each.classes]
    return [] if BASE in fallen else fallen
