"""The fast session loop for a `ClassWiseLearner`, which scores each fixed prototype only once."""

import time
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any, Self

import numpy as np

from fscil_tui.classifiers.interface import ClassWiseLearner, Floats
from fscil_tui.data.protocol import BASE
from fscil_tui.sessions.independence import dependence, is_near, label_free_order
from fscil_tui.sessions.kept_bytes import kept_bytes
from fscil_tui.sessions.loop import (
    DrawOutcome,
    Measure,
    Measured,
    OnSession,
    SessionLearner,
    SessionLoop,
    SessionResults,
    check_scores,
    needs_check,
)
from fscil_tui.sessions.metrics import BaseScores, SessionMetrics
from fscil_tui.sessions.on_features import FeatureLearner, embedded, prototype_scores
from fscil_tui.sessions.protocol import Protocol, Session

SCORES_AT_ONCE = 4_000_000  # several draws share a matrix product, which then reads memory less


class ClassWiseLoop:
    """A stand-in for `SessionLoop` that scores all novel sessions in one matrix product."""

    def __init__(
        self, learner: FeatureLearner, class_wise: ClassWiseLearner[Any], protocol: Protocol
    ) -> None:
        self._classifier, self._features = learner.classifier, learner.features
        self.learner, self._class_wise = learner, class_wise
        learner.learn(protocol.sessions[BASE])  # the only session that the learner itself learns
        self._order = label_free_order(len(self._features.test_labels))
        self._embedded = embedded(class_wise, self._features.test_features, self._order)
        scores = self._scores(class_wise.classes, "session 0")
        self._probed = np.arange(len(self._order) // 2 - 1, len(self._order))[:3]
        self._base_probes = scores[:, self._probed]
        self._base = BaseScores(scores, self._features.test_labels[self._order])
        novel_classes = max(1, len(self._features.class_names) - self._base.classes)
        self.draws_at_once = max(1, SCORES_AT_ONCE // (novel_classes * len(self._order)))

    def run(
        self, protocol: Protocol, on_session: OnSession = lambda number, metrics: None
    ) -> SessionResults:
        prototypes, seconds = [], []
        for session in protocol.novel_sessions():
            started = time.perf_counter()
            prototypes += self._prototypes(session)
            seconds.append(time.perf_counter() - started)
        scores = self._novel_scores(prototypes)
        if needs_check(self._classifier):
            self._check_independence([*self._class_wise.classes, *prototypes], scores)
        labels = protocol.test_labels[self._order]
        metrics = self._base.metrics(scores, labels, protocol.draw.ways)
        for number, each in enumerate(metrics):
            on_session(number, each)
        rows, margins = labels < protocol.sessions[-1].classes, self._base.margins(scores, labels)
        predictions, kept = self._base.predictions(scores), kept_bytes(self._class_wise, prototypes)
        return SessionResults(metrics, predictions[rows], margins[rows], kept, seconds)

    def prepare_draws(self, protocol: Protocol) -> list[Measured]:
        return []

    def branched(self) -> AbstractContextManager[Self]:
        return nullcontext(self)  # `run` changes nothing

    def draws(self, protocols: Sequence[Protocol]) -> Iterator[DrawOutcome]:
        """Run several draws at once, which works as a prototype depends on its class alone."""
        prototypes = [p for each in protocols for p in self._prototypes(each.all_shots())]
        scores = self._novel_scores(prototypes)
        for protocol, own in zip(protocols, np.split(scores, len(protocols)), strict=True):
            labels, right = protocol.test_labels[self._order], np.zeros(len(self._order), bool)
            metrics = self._base.metrics(own, labels, protocol.draw.ways, right)
            yield DrawOutcome(metrics, np.packbits(right).tobytes(), protocol.identity(), [])

    def _check_independence(self, prototypes: list[Any], novel_scores: Floats) -> None:
        together = np.vstack([self._base_probes, novel_scores[:, self._probed]])
        for place, among_others in zip(self._probed, together.T, strict=True):
            alone = self._class_wise.embed(self._features.test_features[self._order[[place]]])
            if not is_near(
                self._class_wise.score_prototypes(prototypes, alone)[:, 0], among_others
            ):
                raise dependence("incremental.transductive")

    def _prototypes(self, session: Session) -> list[Any]:
        self._class_wise.set_class_names(session.class_names)
        shots = self._features.train_features[session.rows]
        return self._class_wise.compute_prototypes(shots, session.labels)

    def _novel_scores(self, prototypes: list[Any]) -> Floats:
        return self._scores(prototypes, "a novel session") if prototypes else self._embedded.T[:0]

    def _scores(self, prototypes: list[Any], where: str) -> Floats:
        scores = prototype_scores(self._class_wise, prototypes, self._embedded)
        check_scores(scores, (len(prototypes), len(self._embedded)), where, self._classifier)
        return scores


def fastest_loop(
    learner: SessionLearner,
    protocol: Protocol,
    metrics: Sequence[SessionMetrics] = (),
    measure: Measure | None = None,
    open_set: bool = False,
) -> SessionLoop | ClassWiseLoop:
    classifier = learner.classifier
    if (
        isinstance(learner, FeatureLearner)
        and isinstance(learner.learner, ClassWiseLearner)
        and protocol.tests_last_session
        and not (measure or classifier.transductive or classifier.unlabelled)
    ):
        return ClassWiseLoop(learner, learner.learner, protocol)
    return SessionLoop(learner, metrics, measure, open_set)
