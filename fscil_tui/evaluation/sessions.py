"""The incremental protocol: hand a classifier one session at a time, and score it after each."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from copy import deepcopy
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

import numpy as np

from fscil_tui.classifiers.interface import (
    Classifier,
    ClassWiseLearner,
    Floats,
    Learner,
    l2_normalise,
)
from fscil_tui.data.draws import Draw
from fscil_tui.data.protocol import BASE, Ints
from fscil_tui.errors import InputError, RunError
from fscil_tui.evaluation.metrics import (
    SessionMetrics,
    SettledBase,
    confusion_matrix,
    session_metrics,
)
from fscil_tui.store.class_details import ClassDetails
from fscil_tui.store.features import FeatureSet

OnSession = Callable[[int, SessionMetrics], None]

SCORES_AT_ONCE = 4_000_000  # several draws share a matrix product, which then reads memory less


@dataclass(frozen=True)
class Sessions:
    metrics: list[SessionMetrics]
    details: ClassDetails

    def warnings(self) -> list[str]:
        fallen = ", ".join(map(str, collapsed_sessions(self.metrics)))
        return [f"collapsed to chance in session {fallen}"] if fallen else []


def collapsed_sessions(metrics: list[SessionMetrics]) -> list[int]:
    """Those that fell to chance from a base session well above it."""
    fallen = [n for n, each in enumerate(metrics) if each.accuracy < 2 * 100 / each.classes]
    return [] if BASE in fallen else fallen


def run_sessions(
    features: FeatureSet,
    classifier: Classifier,
    *,
    base_only: bool = False,
    on_session: OnSession = lambda session, metrics: None,
) -> Sessions:
    draw = features.pools().own()
    return examiner(features, classifier).finish(
        draw.base_only() if base_only else draw, on_session
    )


def examiner(features: FeatureSet, classifier: Classifier) -> "SessionEvaluator":
    features = _only_parts(features, classifier.parts)
    learner = _new_learner(features, classifier)
    base = features.train_sessions == BASE
    learner.learn(features.train_features[base], features.train_labels[base])
    if isinstance(learner, ClassWiseLearner):
        return AllAtOnce(features, learner, classifier.name)
    return StepByStep(features, learner, classifier.name)


class SessionEvaluator(ABC):
    """Holds a learner that knows the base session, and takes it through draws of the others."""

    def __init__(self, features: FeatureSet, learner: Learner, name: str) -> None:
        self.features, self.learner, self.name = features, learner, name
        self.base_rows = np.flatnonzero(features.train_sessions == BASE)
        self.base_classes = int(features.train_labels[self.base_rows].max()) + 1

    @abstractmethod
    def metrics(self, draws: Iterable[Draw]) -> Iterator[list[SessionMetrics]]:
        """Each draw starts afresh from the base session."""

    @abstractmethod
    def _complete(self, draw: Draw, on_session: OnSession) -> tuple[list[SessionMetrics], Ints]:
        """The metrics, and the last session's predictions."""

    def finish(self, draw: Draw, on_session: OnSession) -> Sessions:
        """One last draw, in detail. It uses the learner up."""
        metrics, predictions = self._complete(draw, on_session)
        features, classes = self.features, metrics[-1].classes
        arrivals, labels = draw.places.argsort()[:classes], draw.places[features.test_labels]
        prototypes = features.prototypes(np.concatenate([self.base_rows, *draw.shots]))
        embedded = l2_normalise(self.learner.embed(prototypes[arrivals]))
        details = ClassDetails(
            names=[features.class_names[label] for label in arrivals],
            sessions=np.repeat(np.arange(len(metrics)), [self.base_classes, *draw.ways]),
            confusion=confusion_matrix(predictions, labels[labels < classes], classes),
            relations=embedded @ embedded.T,
        )
        return Sessions(metrics, details)

    def _shots(self, draw: Draw) -> Iterator[tuple[Floats, Ints]]:
        for rows in draw.shots:
            yield self.features.train_features[rows], draw.places[self.features.train_labels[rows]]

    def _checked(self, scores: Floats, shape: tuple[int, int], where: str) -> Floats:
        if np.shape(scores) != shape or not np.isfinite(scores).all():
            raise RunError(
                f"in {where}, the {self.name} classifier did not give a finite score for each "
                "image and class. If it has a learning rate, lower that"
            )
        return scores


class StepByStep(SessionEvaluator):
    """For any learner: it scores all test images of the classes so far after every session."""

    def __init__(self, features: FeatureSet, learner: Learner, name: str) -> None:
        super().__init__(features, learner, name)
        self._first = self._test(learner, features.test_labels, self.base_classes, BASE)

    def metrics(self, draws: Iterable[Draw]) -> Iterator[list[SessionMetrics]]:
        for draw in draws:
            yield [metrics for metrics, _ in self._tests(deepcopy(self.learner), draw)]

    def _complete(self, draw: Draw, on_session: OnSession) -> tuple[list[SessionMetrics], Ints]:
        tests = []
        for session, test in enumerate(self._tests(self.learner, draw)):
            tests.append(test)
            on_session(session, test[0])
        return [metrics for metrics, _ in tests], tests[-1][1]

    def _tests(self, learner: Learner, draw: Draw) -> Iterator[tuple[SessionMetrics, Ints]]:
        yield self._first
        labels = draw.places[self.features.test_labels]
        for session, shots in enumerate(self._shots(draw), 1):
            learner.learn(*shots)
            yield self._test(learner, labels, self.base_classes + sum(draw.ways[:session]), session)

    def _test(
        self, learner: Learner, labels: Ints, classes: int, session: int
    ) -> tuple[SessionMetrics, Ints]:
        tested = labels < classes
        scores = learner.scores(self.features.test_features[tested])
        self._checked(scores, (tested.sum(), classes), f"session {session}")
        return session_metrics(scores, labels[tested], self.base_classes), scores.argmax(axis=1)


class AllAtOnce(SessionEvaluator):
    """For a class-wise learner: each class scores the test images once."""

    learner: ClassWiseLearner[Any]

    def __init__(self, features: FeatureSet, learner: ClassWiseLearner[Any], name: str) -> None:
        super().__init__(features, learner, name)
        self._embedded = learner.embed(features.test_features)
        self._base = SettledBase(self._match(learner.classes, "session 0"), features.test_labels)

    def metrics(self, draws: Iterable[Draw]) -> Iterator[list[SessionMetrics]]:
        novel_classes = len(self.features.class_names) - self.base_classes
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
        classes = [each for shots in sessions for each in self.learner.describe(*shots)]
        return self._match(classes, "a novel session") if classes else self._embedded.T[:0]

    def _match(self, classes: list[Any], where: str) -> Floats:
        scores = self.learner.match(classes, self._embedded)
        return self._checked(scores, (len(classes), len(self._embedded)), where)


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


def _only_parts(features: FeatureSet, wanted: list[str] | None) -> FeatureSet:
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
