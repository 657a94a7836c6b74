"""The protocol on cached features: a classifier learns each session, and is scored after it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from copy import deepcopy
from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np

from fscil_tui.classifiers.interface import Classifier, ClassWiseLearner, Floats, Learner
from fscil_tui.data.draws import Draw
from fscil_tui.data.protocol import BASE, Ints
from fscil_tui.errors import InputError
from fscil_tui.evaluation.metrics import SessionMetrics, SettledBase
from fscil_tui.evaluation.protocol import Graded, Session, Sessions, check_scores, sessions_of
from fscil_tui.store.features import FeatureSet

OnSession = Callable[[int, SessionMetrics], None]

SCORES_AT_ONCE = 4_000_000  # several draws share a matrix product, which then reads memory less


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


def taught_learner(features: FeatureSet, classifier: Classifier, draw: Draw) -> Learner:
    """As it stands after the draw's last session. It takes only the parts in `classifier.parts`."""
    features = only_parts(features, classifier.parts)
    learner = _base_learner(features, classifier)
    for session in _sessions(features, draw)[1:]:
        learner.learn(features.train_features[session.rows], session.labels)
    return learner


class SessionEvaluator(ABC):
    """Holds a learner that knows the base session, and takes it through draws of the others."""

    def __init__(self, features: FeatureSet, learner: Learner, name: str) -> None:
        self.features, self.learner, self.name = features, learner, name

    @abstractmethod
    def metrics(self, draws: Iterable[Draw]) -> Iterator[list[SessionMetrics]]:
        """Each draw starts afresh from the base session."""

    @abstractmethod
    def _complete(self, draw: Draw, on_session: OnSession) -> tuple[list[SessionMetrics], Ints]:
        """The metrics, and the last session's predictions."""

    def finish(self, draw: Draw, on_session: OnSession) -> Sessions:
        """One last draw, in detail. It uses the learner up."""
        metrics, predictions = self._complete(draw, on_session)
        features, sessions = self.features, _sessions(self.features, draw)
        arrivals = draw.places.argsort()[: sessions[-1].classes]
        prototypes = features.prototypes(np.concatenate([each.rows for each in sessions]))
        names = [features.class_names[label] for label in arrivals]
        embedded = self.learner.embed(prototypes[arrivals])
        return Sessions.of(metrics, sessions[-1], predictions, names, embedded)


class StepByStep(SessionEvaluator):
    """For any learner: it scores all test images of the classes so far after every session."""

    def __init__(self, features: FeatureSet, learner: Learner, name: str) -> None:
        super().__init__(features, learner, name)
        (base,) = _sessions(features, Draw([], [], np.arange(len(features.class_names))))
        self._first = self._grade(learner, base)

    def metrics(self, draws: Iterable[Draw]) -> Iterator[list[SessionMetrics]]:
        for draw in draws:
            yield [graded.metrics for graded in self._steps(deepcopy(self.learner), draw)]

    def _complete(self, draw: Draw, on_session: OnSession) -> tuple[list[SessionMetrics], Ints]:
        metrics = []
        for number, graded in enumerate(self._steps(self.learner, draw)):
            metrics.append(graded.metrics)
            on_session(number, graded.metrics)
        return metrics, graded.predictions

    def _steps(self, learner: Learner, draw: Draw) -> Iterator[Graded]:
        yield self._first
        for session in _sessions(self.features, draw)[1:]:
            learner.learn(self.features.train_features[session.rows], session.labels)
            yield self._grade(learner, session)

    def _grade(self, learner: Learner, session: Session) -> Graded:
        scores = learner.scores(self.features.test_features[session.test_rows])
        return session.grade(scores, self.name)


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

    def _complete(self, draw: Draw, on_session: OnSession) -> tuple[list[SessionMetrics], Ints]:
        scores = self._novel_scores([draw])
        metrics = self._metrics(draw, scores)
        for session, each in enumerate(metrics):
            on_session(session, each)
        tested = draw.places[self.features.test_labels] < metrics[-1].classes
        return metrics, self._base.predictions(scores)[tested]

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


def _base_learner(features: FeatureSet, classifier: Classifier) -> Learner:
    learner, base = _new_learner(features, classifier), features.train_sessions == BASE
    learner.learn(features.train_features[base], features.train_labels[base])
    return learner


def _new_learner(features: FeatureSet, classifier: Classifier) -> Learner:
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


def only_parts(features: FeatureSet, wanted: list[str] | None) -> FeatureSet:
    if wanted is None:
        return features
    parts = features.model.parts
    columns = np.repeat([name in wanted for name in parts], list(parts.values()))
    return replace(
        features,
        model=replace(features.model, parts={n: w for n, w in parts.items() if n in wanted}),
        train_features=features.train_features.compress(columns, axis=1),
        test_features=features.test_features.compress(columns, axis=1),
    )
