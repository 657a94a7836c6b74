"""The incremental protocol, step by step, for any learner, whether of features or of images.

    for session in sessions_of(train_labels, train_sessions, test_labels, draw):
        learn from the training rows `session.rows`, whose labels are `session.labels`
        graded.append(session.grade(scores of the test rows `session.test_rows`, name))
    Sessions.of(graded, ...)

A learner is handed rows and their labels, never a `Session`, which holds the test labels.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from fscil_tui.classifiers.interface import Floats, l2_normalise
from fscil_tui.data.draws import Draw
from fscil_tui.data.protocol import BASE, Ints, class_rows
from fscil_tui.errors import RunError
from fscil_tui.evaluation.metrics import SessionMetrics, confusion_matrix, session_metrics
from fscil_tui.store.class_details import ClassDetails, ImageDetails
from fscil_tui.store.learner_state import LearnerState

SHOTS_KEPT = 20  # of each class, in a result's details


@dataclass(frozen=True)
class Graded:
    metrics: SessionMetrics
    predictions: Ints  # these two for the session's test rows
    margins: Floats  # the best score less the true class's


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
        labels = self._test_labels
        margins = scores.max(1) - scores[np.arange(len(labels)), labels]
        return Graded(
            session_metrics(scores, labels, self._base_classes), scores.argmax(1), margins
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
    learner: LearnerState | None = None  # after the last session, if it has a state to keep

    @classmethod
    def of(
        cls,
        metrics: Sequence[SessionMetrics],
        sessions: Sequence[Session],
        last: Graded,
        names: Sequence[str],
        prototypes: Floats,
    ) -> "Sessions":
        """`names` and `prototypes` are in order of arrival; the latter in the learner's space."""
        arrived = np.diff([0, *(each.classes for each in sessions)])
        normalised = l2_normalise(prototypes)
        details = ClassDetails(
            names=list(names),
            sessions=np.repeat(np.arange(len(sessions)), arrived),
            confusion=confusion_matrix(last.predictions, sessions[-1]._test_labels, len(names)),
            relations=normalised @ normalised.T,
            images=_image_details(sessions, last),
        )
        return cls(list(metrics), details, last.predictions)

    def with_ids(self, train_ids: Ints, test_ids: Ints) -> "Sessions":
        """For rows that are not themselves the images' ids."""
        rows = self.details.images
        assert rows is not None
        images = replace(
            rows, wrong_ids=test_ids[rows.wrong_ids], shot_ids=train_ids[rows.shot_ids]
        )
        return replace(self, details=replace(self.details, images=images))

    def warnings(self) -> list[str]:
        fallen = ", ".join(map(str, collapsed_sessions(self.metrics)))
        return [f"collapsed to chance in session {fallen}"] if fallen else []


def collapsed_sessions(metrics: Sequence[SessionMetrics]) -> list[int]:
    """Those that fell to chance from a base session well above it."""
    fallen = [n for n, each in enumerate(metrics) if each.accuracy < 2 * 100 / each.classes]
    return [] if BASE in fallen else fallen


def _image_details(sessions: Sequence[Session], last: Graded) -> ImageDetails:
    labels = sessions[-1]._test_labels
    wrong = last.predictions != labels
    shots = [each.rows[rows[:SHOTS_KEPT]] for each in sessions for rows in class_rows(each.labels)]
    return ImageDetails(
        wrong_ids=sessions[-1].test_rows[wrong],
        wrong_labels=labels[wrong],
        wrong_predictions=last.predictions[wrong],
        wrong_margins=last.margins[wrong].astype(np.float32),
        shot_ids=np.concatenate(shots),
        shot_labels=np.repeat(np.arange(len(shots)), list(map(len, shots))),
    )
