"""The fast path, for a `ClassWiseLearner`: its prototypes never change, so each scores only once.

It gives the loop's results from one matrix product, instead of one for each session.
"""

import time
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Any

import numpy as np

from fscil_tui.classifiers.interface import ClassWiseLearner, Floats
from fscil_tui.data.protocol import BASE, Ints
from fscil_tui.sessions.independence import dependence, is_near, label_free_order
from fscil_tui.sessions.kept_bytes import kept_bytes
from fscil_tui.sessions.loop import (
    OnScores,
    OnSession,
    SessionLearner,
    SessionLoop,
    SessionResults,
    check_scores,
    needs_check,
)
from fscil_tui.sessions.metrics import BaseScores, SessionMetrics
from fscil_tui.sessions.on_features import FeatureLearner
from fscil_tui.sessions.protocol import Protocol, Session

SCORES_AT_ONCE = 4_000_000  # several draws share a matrix product, which then reads memory less


class ClassWiseLoop:
    """Has the `run` and `draws` of a `SessionLoop`. The learner learns only the base session."""

    def __init__(
        self, learner: FeatureLearner, class_wise: ClassWiseLearner[Any], protocol: Protocol
    ) -> None:
        self._classifier, self._features = learner.classifier, learner.features
        self._class_wise = class_wise
        learner.learn(protocol.sessions[BASE])
        self._order = label_free_order(len(self._features.test_labels))
        self._embedded = class_wise.embed(self._features.test_features[self._order])
        scores = self._scores(class_wise.classes, "session 0")
        self._probed = np.arange(len(self._order) // 2 - 1, len(self._order))[:3]
        self._base_probes = scores[:, self._probed]
        self._base = BaseScores(scores, self._features.test_labels[self._order])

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
            self._check_alone([*self._class_wise.classes, *prototypes], scores)
        metrics = self._metrics(protocol, scores)
        for number, each in enumerate(metrics):
            on_session(number, each)
        labels = protocol.test_labels[self._order]
        rows, margins = labels < protocol.sessions[-1].classes, self._base.margins(scores, labels)
        predictions, kept = self._base.predictions(scores), kept_bytes(self._class_wise, prototypes)
        return SessionResults(metrics, predictions[rows], margins[rows], kept, seconds)

    def draws(
        self, protocols: Iterable[Protocol], times_right: Ints | None = None
    ) -> Iterator[list[SessionMetrics]]:
        novel_classes = len(self._features.class_names) - self._base.classes
        together = max(1, SCORES_AT_ONCE // (novel_classes * len(self._embedded)))
        remaining = iter(protocols)
        while batch := list(islice(remaining, together)):
            sessions = (session for protocol in batch for session in protocol.novel_sessions())
            scores = self._novel_scores([p for each in sessions for p in self._prototypes(each)])
            for protocol, own in zip(batch, np.split(scores, len(batch)), strict=True):
                yield self._metrics(protocol, own, times_right)

    def _check_alone(self, prototypes: list[Any], novel_scores: Floats) -> None:
        together = np.vstack([self._base_probes, novel_scores[:, self._probed]])
        for place, among_others in zip(self._probed, together.T, strict=True):
            alone = self._class_wise.embed(self._features.test_features[self._order[[place]]])
            if not is_near(
                self._class_wise.score_prototypes(prototypes, alone)[:, 0], among_others
            ):
                raise dependence("incremental.transductive")

    def _metrics(
        self, protocol: Protocol, scores: Floats, times_right: Ints | None = None
    ) -> list[SessionMetrics]:
        labels = protocol.test_labels[self._order]
        return self._base.metrics(scores, labels, protocol.draw.ways, times_right)

    def _prototypes(self, session: Session) -> list[Any]:
        self._class_wise.set_class_names(session.class_names)
        shots = self._features.train_features[session.rows]
        return self._class_wise.compute_prototypes(shots, session.labels)

    def _novel_scores(self, prototypes: list[Any]) -> Floats:
        return self._scores(prototypes, "a novel session") if prototypes else self._embedded.T[:0]

    def _scores(self, prototypes: list[Any], where: str) -> Floats:
        scores = self._class_wise.score_prototypes(prototypes, self._embedded)
        check_scores(scores, (len(prototypes), len(self._embedded)), where, self._classifier)
        return scores


def fastest_loop(
    learner: SessionLearner,
    protocol: Protocol,
    metrics: Sequence[SessionMetrics] = (),
    on_scores: OnScores | None = None,
    open_set: bool = False,
) -> SessionLoop | ClassWiseLoop:
    """The fast path where it applies, and otherwise the plain loop."""
    classifier = learner.classifier
    if (
        isinstance(learner, FeatureLearner)
        and isinstance(learner.learner, ClassWiseLearner)
        and protocol.tests_last_session
        and not (on_scores or classifier.transductive or classifier.unlabelled)
    ):
        return ClassWiseLoop(learner, learner.learner, protocol)
    return SessionLoop(learner, metrics, on_scores, open_set)
