"""The session loop, which `run`, `eval` and `teach` share: learn a session, then test."""

import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any, NamedTuple, Self

import numpy as np

from fscil_tui.classifiers import CLASSIFIERS
from fscil_tui.classifiers.interface import Classifier, Floats
from fscil_tui.data.protocol import BASE, Ints
from fscil_tui.errors import RunError
from fscil_tui.pausing import finish
from fscil_tui.sessions.independence import ROUNDING, checked, label_free_order
from fscil_tui.sessions.metrics import SessionMetrics, session_metrics
from fscil_tui.sessions.protocol import Protocol, Session
from fscil_tui.store.records import Result
from fscil_tui.store.run import Run

OnSession = Callable[[int, SessionMetrics], None]  # a session's number, and its metrics


class Scored(NamedTuple):
    """A session's N x C scores, with the N labels."""

    protocol: Protocol
    session: Session
    classes: list[int]  # the number of classes after each session so far
    scores: Floats
    labels: Ints
    of_all: Floats | None = None  # if wanted: every test image's scores, future classes' images too


class Measured(NamedTuple):
    """What was taken from one session's scores, beyond the usual metrics."""

    session: int
    values: list[float | None]  # of the metrics that were asked for
    observed: Any = None  # whatever else the caller wanted


Measure = Callable[[Scored], Measured]
SaveLearner = Callable[[Run, int], None]  # saves a learner beside the run's result of that number


class SessionLearner(ABC):
    """A classifier together with its inputs, which are cached features or images.

    Attributes:
        sessions: The sessions learned so far, from the base session on.
        rewinds: Whether each draw of a plug-in starts from the same global random state.
    """

    rewinds = True
    rounding = ROUNDING  # how far rounding may move an image's scores, as a share of their range

    def __init__(self, classifier: Classifier) -> None:
        self.classifier = classifier
        self.sessions: list[Session] = []

    @property
    def shortcuts(self) -> bool:
        """Whether the sessions train by shortcuts, which round differently."""
        return False

    @abstractmethod
    def learn(self, session: Session) -> Iterable[None]:
        """Learn the next session and add it to `sessions`, yielding after each training step."""

    @abstractmethod
    def scores(self, test_rows: Ints) -> Floats:
        """Score these test images: a row for each image, and a column for each class so far."""

    @abstractmethod
    def prototypes(self, sessions: list[Session]) -> Floats:
        """Return each class's mean, in the space where the learner compares classes."""

    @abstractmethod
    def kept_bytes(self) -> int:
        """Count the bytes carried from one session to the next, besides the backbone."""

    @abstractmethod
    def branched(self) -> AbstractContextManager[Self]:
        """Open a block with a learner that goes on from here. Its learning is undone on exit."""

    @abstractmethod
    def saver(self) -> SaveLearner | None:
        """Return a function that saves the learner, or None if relearning needs no training."""

    @abstractmethod
    def restore(self, run: Run, number: int, sessions: list[Session]) -> bool:
        """Load the learner of result `number` after these sessions, or return False if unsaved."""

    def prepare_scores(self) -> None:  # noqa: B027
        """Do any work put off until testing, so that its time counts as learning."""

    def rankings(self, test_rows: Ints) -> Floats:
        """Return values that order each row's classes as `scores` does, perhaps more cheaply."""
        return self.scores(test_rows)

    def prepare_draws(self) -> None:  # noqa: B027
        """Do any work, after the base session, that makes each of many draws cheaper."""

    def compute_as(self, result: Result) -> None:
        """Compute as this stored result did, to repeat or continue it."""
        self.rewinds = result.draws is None or result.draws.rewinds

    def announce(self, protocol: Protocol, passes: int) -> None:  # noqa: B027
        """Report how long so many passes will take, if that is worth telling."""


class SessionResults(NamedTuple):
    """The results of one pass through the sessions."""

    metrics: list[SessionMetrics]  # one for each session that was tested
    predictions: Ints  # the predicted class of each of the last session's test images
    margins: Floats  # for the same images, the best score less that of the true class
    kept_bytes: int  # what the learner holds at the end
    seconds: list[float]  # the time taken to learn each session after the base one
    measured: Sequence[Measured] = ()  # one for each session tested in this pass, if asked for


class DrawOutcome(NamedTuple):
    metrics: list[SessionMetrics]
    right: bytes  # a bit for each of the last session's `test_rows`, packed by `np.packbits`
    shots: bytes  # the `Protocol.identity` of the draw
    measured: list[Measured]

    @classmethod
    def of(cls, protocol: Protocol, results: SessionResults) -> "DrawOutcome":
        labels = protocol.test_labels[protocol.test_rows(protocol.sessions[-1])]
        right = np.packbits(results.predictions == labels).tobytes()
        return cls(results.metrics, right, protocol.identity(), list(results.measured))


class SessionLoop:
    """The loop that trains and tests a learner on the sessions that it has not learned yet."""

    draws_at_once = 1

    def __init__(
        self,
        learner: SessionLearner,
        metrics: Sequence[SessionMetrics] = (),
        measure: Measure | None = None,
        open_set: bool = False,
    ) -> None:
        """Set up the loop. `metrics` are those of the sessions that a restored learner knows."""
        self.learner, self.metrics, self._measure = learner, list(metrics), measure
        self._open_set = open_set
        self._is_further_draw = False  # such a draw needs no margins and no independence check

    def steps(
        self, protocol: Protocol, on_session: OnSession
    ) -> Generator[None, None, SessionResults]:
        """Run the sessions, yielding after each training step so that runs can interleave.

        If the last session has no test images, only the base session gets metrics.
        """
        learner, last, scores = self.learner, protocol.sessions[-1], None
        seconds, measured = [], []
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
                if self._measure:
                    scored = Scored(protocol, session, classes, scores, labels, of_all)
                    measured.append(self._measure(scored))
                on_session(session.number, self.metrics[-1])
        if scores is None or scores.shape[1] < last.classes:
            scores, labels = self._test(protocol, last)
        margins = scores.max(1) - scores[np.arange(len(labels)), labels]
        predictions, kept = scores.argmax(1), learner.kept_bytes()
        return SessionResults(self.metrics[:], predictions, margins, kept, seconds, measured)

    def run(
        self, protocol: Protocol, on_session: OnSession = lambda number, metrics: None
    ) -> SessionResults:
        return finish(self.steps(protocol, on_session))

    def prepare_draws(self, protocol: Protocol) -> list[Measured]:
        """Learn the base session, which all draws start from, and return what was measured."""
        measured = self.run(protocol.base_only()).measured
        self.learner.prepare_draws()
        return list(measured)

    @contextmanager
    def branched(self) -> Iterator["SessionLoop"]:
        """Open a block with a loop that goes on from here, and leaves this one as it is."""
        with self.learner.branched() as learner:
            yield SessionLoop(learner, self.metrics, self._measure, self._open_set)

    def draws(self, protocols: Sequence[Protocol]) -> Iterator[DrawOutcome]:
        """Run each draw's novel sessions. Call `prepare_draws` first."""
        for protocol in protocols:
            with self.branched() as loop:
                loop._is_further_draw = True
                results = loop.run(protocol)
            yield DrawOutcome.of(protocol, results)

    def _test(
        self, protocol: Protocol, session: Session, of_all: Floats | None = None
    ) -> tuple[Floats, Ints]:
        rows = protocol.test_rows(session)
        if of_all is None or self.learner.classifier.transductive:
            return self._scores(self.learner, rows, session), protocol.test_labels[rows]
        return of_all[rows], protocol.test_labels[rows]

    def _test_all(self, protocol: Protocol, session: Session) -> Floats:
        """Score all test images, shuffled so that no learner can tell known from unknown ones."""
        order, own = label_free_order(len(protocol.test_labels)), self.learner
        with own.branched() if own.classifier.transductive else nullcontext(own) as learner:
            return self._scores(learner, order, session)[order.argsort()]

    def _scores(self, learner: SessionLearner, rows: Ints, session: Session) -> Floats:
        shape = (len(rows), session.classes)
        if self._is_further_draw:
            scores = learner.scores(rows) if self._measure else learner.rankings(rows)
        elif needs_check(learner.classifier):
            scores = checked(learner.scores, rows, "incremental.transductive", learner.rounding)
        else:
            scores = learner.scores(rows)
        check_scores(scores, shape, f"session {session.number}", learner.classifier)
        return scores


def needs_check(classifier: Classifier) -> bool:
    """Whether to check that test images are scored independently. Tests cover the built-ins."""
    return not (classifier.transductive or CLASSIFIERS.is_built_in(classifier.name))


def check_scores(
    scores: Floats, shape: tuple[int, int], where: str, classifier: Classifier
) -> None:
    if np.shape(scores) != shape or not np.isfinite(scores).all():
        raise RunError(
            f"in {where}, the {classifier.name} classifier did not give a finite score for each "
            "image and class. If it has a learning rate, lower that"
        )
