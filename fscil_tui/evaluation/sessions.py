"""The protocol on cached features: a classifier learns each session, and is scored after it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from copy import deepcopy
from dataclasses import replace
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fscil_tui.classifiers.interface import (
    Classifier,
    ClassWiseLearner,
    Floats,
    Learner,
    RestorableLearner,
)
from fscil_tui.data.draws import Draw
from fscil_tui.data.protocol import BASE, Ints
from fscil_tui.errors import InputError
from fscil_tui.evaluation.metrics import SessionMetrics, SettledBase
from fscil_tui.evaluation.protocol import Graded, Session, Sessions, check_scores, sessions_of
from fscil_tui.store.features import FeatureSet
from fscil_tui.store.learner_state import LearnerState

OnSession = Callable[[int, SessionMetrics], None]

SCORES_AT_ONCE = 4_000_000  # several draws share a matrix product, which then reads memory less


class Earlier(NamedTuple):
    """What a result on the first sessions spares one that adds more."""

    first: SessionMetrics  # of the base session
    learner: LearnerState


def run_sessions(
    features: FeatureSet,
    classifier: Classifier,
    *,
    base_only: bool = False,
    on_session: OnSession = lambda session, metrics: None,
) -> Sessions:
    draw = features.pools().own()
    evaluator = session_evaluator(features, classifier)
    return evaluator.finish(draw.base_only() if base_only else draw, on_session)


def session_evaluator(features: FeatureSet, classifier: Classifier) -> "SessionEvaluator":
    features = only_parts(features, classifier.parts)
    learner = _base_learner(features, classifier)
    if isinstance(learner, ClassWiseLearner):
        return AllAtOnce(features, learner, classifier.name)
    return StepByStep(features, learner, classifier.name)


def taught_learner(
    features: FeatureSet, classifier: Classifier, draw: Draw, earlier: LearnerState | None = None
) -> Learner:
    """As it stands after the draw's last session. It takes only the parts in `classifier.parts`.

    `earlier` is its state after the draw's first sessions, which are then not learned again.
    """
    features = only_parts(features, classifier.parts)
    learner, learned = new_learner(features, classifier), 0
    if earlier and isinstance(learner, RestorableLearner):
        learner.restore_state(earlier.arrays)
        learned = earlier.sessions
    _learn(learner, features, _sessions(features, draw)[learned:])
    return learner


def grade_both_ends(
    features: FeatureSet, classifier: Classifier, earlier: Earlier | None = None
) -> Sessions:
    """Only the base session's metrics, with the details of the last."""
    draw, chosen = features.pools().own(), only_parts(features, classifier.parts)
    sessions = _sessions(chosen, draw)
    if earlier:
        learner, first = taught_learner(features, classifier, draw, earlier.learner), earlier.first
    else:
        learner = _base_learner(chosen, classifier)
        first = _grade(learner, chosen, sessions[0], classifier.name).metrics
        _learn(learner, chosen, sessions[1:])
    last = _grade(learner, chosen, sessions[-1], classifier.name)
    return _in_detail(learner, chosen, draw, [first], last)


class SessionEvaluator(ABC):
    """Holds a learner that knows the base session, and takes it through draws of the others."""

    def __init__(self, features: FeatureSet, learner: Learner, name: str) -> None:
        self.features, self.learner, self.name = features, learner, name

    @abstractmethod
    def metrics(self, draws: Iterable[Draw]) -> Iterator[list[SessionMetrics]]:
        """Each draw starts afresh from the base session."""

    @abstractmethod
    def _complete(self, draw: Draw, on_session: OnSession) -> tuple[list[SessionMetrics], Graded]:
        """The metrics, and the last session in full."""

    def finish(self, draw: Draw, on_session: OnSession) -> Sessions:
        """One last draw, in detail. It uses the learner up."""
        return _in_detail(self.learner, self.features, draw, *self._complete(draw, on_session))


class StepByStep(SessionEvaluator):
    """For any learner: it scores all test images of the classes so far after every session."""

    def __init__(self, features: FeatureSet, learner: Learner, name: str) -> None:
        super().__init__(features, learner, name)
        (base,) = _sessions(features, Draw([], [], np.arange(len(features.class_names))))
        self._first = _grade(learner, features, base, name)

    def metrics(self, draws: Iterable[Draw]) -> Iterator[list[SessionMetrics]]:
        for draw in draws:
            yield [graded.metrics for graded in self._steps(deepcopy(self.learner), draw)]

    def _complete(self, draw: Draw, on_session: OnSession) -> tuple[list[SessionMetrics], Graded]:
        metrics = []
        for number, graded in enumerate(self._steps(self.learner, draw)):
            metrics.append(graded.metrics)
            on_session(number, graded.metrics)
        return metrics, graded

    def _steps(self, learner: Learner, draw: Draw) -> Iterator[Graded]:
        yield self._first
        for session in _sessions(self.features, draw)[1:]:
            learner.learn(self.features.train_features[session.rows], session.labels)
            yield _grade(learner, self.features, session, self.name)


class AllAtOnce(SessionEvaluator):
    """For a class-wise learner: each class scores the test images once."""

    learner: ClassWiseLearner[Any]

    def __init__(self, features: FeatureSet, learner: ClassWiseLearner[Any], name: str) -> None:
        super().__init__(features, learner, name)
        self._embedded = learner.embed(features.test_features)
        self._base = SettledBase(self._scores(learner.classes, "session 0"), features.test_labels)

    def metrics(self, draws: Iterable[Draw]) -> Iterator[list[SessionMetrics]]:
        novel_classes = len(self.features.class_names) - self._base.classes
        together = max(1, SCORES_AT_ONCE // (novel_classes * len(self._embedded)))
        remaining = iter(draws)
        while batch := list(islice(remaining, together)):
            scores = np.split(self._novel_scores(batch), len(batch))
            yield from map(self._metrics, batch, scores)

    def _complete(self, draw: Draw, on_session: OnSession) -> tuple[list[SessionMetrics], Graded]:
        scores = self._novel_scores([draw])
        metrics = self._metrics(draw, scores)
        for session, each in enumerate(metrics):
            on_session(session, each)
        labels = draw.places[self.features.test_labels]
        tested, margins = labels < metrics[-1].classes, self._base.margins(scores, labels)
        return metrics, Graded(metrics[-1], self._base.predictions(scores)[tested], margins[tested])

    def _metrics(self, draw: Draw, scores: Floats) -> list[SessionMetrics]:
        return self._base.metrics(scores, draw.places[self.features.test_labels], draw.ways)

    def _novel_scores(self, draws: list[Draw]) -> Floats:
        sessions = (shots for draw in draws for shots in self._shots(draw))
        prototypes = [
            each for shots in sessions for each in self.learner.compute_prototypes(*shots)
        ]
        return self._scores(prototypes, "a novel session") if prototypes else self._embedded.T[:0]

    def _scores(self, prototypes: list[Any], where: str) -> Floats:
        scores = self.learner.score_prototypes(prototypes, self._embedded)
        check_scores(scores, (len(prototypes), len(self._embedded)), where, self.name)
        return scores

    def _shots(self, draw: Draw) -> Iterator[tuple[Floats, Ints]]:
        for rows in draw.shots:
            yield self.features.train_features[rows], draw.places[self.features.train_labels[rows]]


def _sessions(features: FeatureSet, draw: Draw) -> list[Session]:
    return sessions_of(features.train_labels, features.train_sessions, features.test_labels, draw)


def _learn(learner: Learner, features: FeatureSet, sessions: list[Session]) -> None:
    for session in sessions:
        learner.learn(features.train_features[session.rows], session.labels)


def _grade(learner: Learner, features: FeatureSet, session: Session, name: str) -> Graded:
    return session.grade(learner.scores(features.test_features[session.test_rows]), name)


def _in_detail(
    learner: Learner, features: FeatureSet, draw: Draw, metrics: list[SessionMetrics], last: Graded
) -> Sessions:
    sessions = _sessions(features, draw)
    arrivals = draw.places.argsort()[: sessions[-1].classes]
    prototypes = features.prototypes(np.concatenate([each.rows for each in sessions]))
    names = [features.class_names[label] for label in arrivals]
    whole = Sessions.of(metrics, sessions, last, names, learner.embed(prototypes[arrivals]))
    whole = whole.with_ids(features.train_ids, features.test_ids)
    return replace(whole, learner=LearnerState.of(learner, len(sessions)))


def _base_learner(features: FeatureSet, classifier: Classifier) -> Learner:
    learner, base = new_learner(features, classifier), features.train_sessions == BASE
    check_room(learner, classifier, len(features.class_names))
    learner.learn(features.train_features[base], features.train_labels[base])
    return learner


def check_room(learner: Learner, classifier: Classifier, classes: int, hint: str = "") -> None:
    if (most := learner.most_classes()) is not None and classes > most:
        hint = hint or "Use incremental.name=class_mean, which takes any number"
        raise InputError(f"{classifier.too_many_classes(most, classes)}. {hint}")


def new_learner(features: FeatureSet, classifier: Classifier) -> Learner:
    if classifier.needs_method is None:
        return classifier.build(features.model)
    try:  # imported features may come with any head, or with none
        learner = classifier.build(features.model)
        learner.embed(features.test_features[:1])
    except (KeyError, ValueError, RuntimeError) as error:
        raise InputError(
            f"incremental.name={classifier.name} cannot use the head beside these features "
            f"({type(error).__name__}: {error}); use incremental.name=class_mean"
        ) from None
    return learner


def part_columns(parts: dict[str, int], wanted: list[str] | None) -> NDArray[np.bool_]:
    return np.repeat([wanted is None or name in wanted for name in parts], list(parts.values()))


def only_parts(features: FeatureSet, wanted: list[str] | None) -> FeatureSet:
    if wanted is None:
        return features
    parts = features.model.parts
    columns = part_columns(parts, wanted)
    return replace(
        features,
        model=replace(features.model, parts={n: w for n, w in parts.items() if n in wanted}),
        train_features=features.train_features.compress(columns, axis=1),
        test_features=features.test_features.compress(columns, axis=1),
    )
