"""The session loop, which `run`, `eval` and `teach` share: learn a session, then test."""

import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import NamedTuple

import numpy as np

from fscil_tui.classifiers import CLASSIFIERS
from fscil_tui.classifiers.interface import Classifier, Floats
from fscil_tui.data.protocol import BASE, Ints
from fscil_tui.errors import RunError
from fscil_tui.pausing import finish
from fscil_tui.sessions.independence import ROUNDING, checked, label_free_order
from fscil_tui.sessions.metrics import SessionMetrics, session_metrics
from fscil_tui.sessions.protocol import Protocol, Session
from fscil_tui.store.run import Run

OnSession = Callable[[int, SessionMetrics], None]  # a session's number, and its metrics


class Scored(NamedTuple):
    """A session's N x C scores, with the N labels. `classes` counts those after each session.

    `of_all` has the scores of every test image, also of the classes to come, if those were wanted.
    """

    protocol: Protocol
    session: Session
    classes: list[int]
    scores: Floats
    labels: Ints
    of_all: Floats | None = None


OnScores = Callable[[Scored], None]


class SessionLearner(ABC):
    """A classifier together with its inputs, which are cached features or images.

    Attributes:
        sessions: Those that it has learned, from the base session on.
    """

    rounding = ROUNDING  # how far rounding may move an image's scores, as a share of their range

    def __init__(self, classifier: Classifier) -> None:
        self.classifier = classifier
        self.sessions: list[Session] = []

    @abstractmethod
    def learn(self, session: Session) -> Iterable[None]:
        """Learn the next session and add it to `sessions`. Pause after each training step."""

    @abstractmethod
    def scores(self, test_rows: Ints) -> Floats:
        """A row for each of these test images, and a column for each class so far."""

    @abstractmethod
    def prototypes(self, sessions: list[Session]) -> Floats:
        """Each class's mean, in the space where the learner compares classes."""

    @abstractmethod
    def kept_bytes(self) -> int:
        """The size of what it carries from one session to the next, besides the backbone."""

    @abstractmethod
    def rolled_back(self) -> AbstractContextManager[None]:
        """A block at whose end the learner forgets what it learned inside."""

    @abstractmethod
    def save(self, run: Run, number: int) -> None:
        """Keep what it has learned beside that result, if learning it again would train."""

    @abstractmethod
    def restore(self, run: Run, number: int, sessions: list[Session]) -> bool:
        """Become the learner that knew these sessions in that result. False if none was saved."""

    def prepare_scores(self) -> None:  # noqa: B027
        """Do what it has put off until it is tested, so that this counts as learning."""

    def announce(self, protocol: Protocol, passes: int) -> None:  # noqa: B027
        """Tell the user how long so many passes will take, if that is worth telling."""


class SessionResults(NamedTuple):
    """What one pass through the sessions gives.

    Attributes:
        metrics: Of each session that was tested.
        predictions: For the last session's test images.
        margins: For the same images, the best score less that of the true class.
        kept_bytes: What the learner holds at the end.
        seconds: The time that it took to learn each session after the base one.
    """

    metrics: list[SessionMetrics]
    predictions: Ints
    margins: Floats
    kept_bytes: int
    seconds: list[float]


class SessionLoop:
    """Takes a learner through the sessions that it has not learned yet."""

    def __init__(
        self,
        learner: SessionLearner,
        metrics: Sequence[SessionMetrics] = (),
        on_scores: OnScores | None = None,
        open_set: bool = False,
    ) -> None:
        """`metrics` are those of the sessions that a restored learner already knows."""
        self.learner, self.metrics, self._on_scores = learner, list(metrics), on_scores
        self._open_set = open_set
        self._checks = needs_check(learner.classifier)

    def steps(
        self, protocol: Protocol, on_session: OnSession
    ) -> Generator[None, None, SessionResults]:
        """Pauses after each training step, so that a sweep can interleave several runs.

        If the last session has no test images, only the base session gets metrics.
        """
        learner, last, scores = self.learner, protocol.sessions[-1], None
        seconds = []
        for session in protocol.sessions[len(learner.sessions) :]:
            started = time.perf_counter()
            yield from learner.learn(session)
            if session.number != BASE:
                learner.prepare_scores()
                seconds.append(time.perf_counter() - started)
            if session.number == BASE or protocol.tests_last_session:
                of_all = self._test_all(protocol, session) if self._open_set else None
                scores, labels = self._test(protocol, session, of_all)
                classes = [each.classes for each in learner.sessions]
                self.metrics.append(session_metrics(scores, labels, classes))
                if self._on_scores:
                    self._on_scores(Scored(protocol, session, classes, scores, labels, of_all))
                on_session(session.number, self.metrics[-1])
        if scores is None or scores.shape[1] < last.classes:
            scores, labels = self._test(protocol, last)
        margins = scores.max(1) - scores[np.arange(len(labels)), labels]
        predictions = scores.argmax(1)
        return SessionResults(self.metrics[:], predictions, margins, learner.kept_bytes(), seconds)

    def run(
        self, protocol: Protocol, on_session: OnSession = lambda number, metrics: None
    ) -> SessionResults:
        """As `steps`, without the pauses."""
        return finish(self.steps(protocol, on_session))

    def draws(
        self, protocols: Iterable[Protocol], times_right: Ints | None = None
    ) -> Iterator[list[SessionMetrics]]:
        """The metrics of each draw. The base session is learned once, and all start from it.

        `times_right` counts each test image's right last sessions, in the order of `test_rows`.
        """
        for protocol in protocols:
            if not self.learner.sessions:
                self.run(protocol.base_only())
            with self.learner.rolled_back():
                loop = SessionLoop(self.learner, self.metrics, self._on_scores, self._open_set)
                loop._checks = False  # the draw that `run` is given stands for all
                results = loop.run(protocol)
            if times_right is not None:
                rows = protocol.test_rows(protocol.sessions[-1])
                times_right += results.predictions == protocol.test_labels[rows]
            yield results.metrics

    def _test(
        self, protocol: Protocol, session: Session, of_all: Floats | None = None
    ) -> tuple[Floats, Ints]:
        rows = protocol.test_rows(session)
        if of_all is None or self.learner.classifier.transductive:
            return self._scores(rows, session), protocol.test_labels[rows]
        return of_all[rows], protocol.test_labels[rows]

    def _test_all(self, protocol: Protocol, session: Session) -> Floats:
        """Known and unknown images come mixed, so no learner can tell which are which."""
        order, learner = label_free_order(len(protocol.test_labels)), self.learner
        with learner.rolled_back() if learner.classifier.transductive else nullcontext():
            return self._scores(order, session)[order.argsort()]

    def _scores(self, rows: Ints, session: Session) -> Floats:
        learner, shape = self.learner, (len(rows), session.classes)
        if self._checks:
            scores = checked(learner.scores, rows, "incremental.transductive", learner.rounding)
        else:
            scores = learner.scores(rows)
        check_scores(scores, shape, f"session {session.number}", self.learner.classifier)
        return scores


def needs_check(classifier: Classifier) -> bool:
    """Whether to check that its scores are independent. A test does so for the built-in ones."""
    return not (classifier.transductive or CLASSIFIERS.is_built_in(classifier.name))


def check_scores(
    scores: Floats, shape: tuple[int, int], where: str, classifier: Classifier
) -> None:
    if np.shape(scores) != shape or not np.isfinite(scores).all():
        raise RunError(
            f"in {where}, the {classifier.name} classifier did not give a finite score for each "
            "image and class. If it has a learning rate, lower that"
        )
