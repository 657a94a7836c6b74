"""The incremental protocol: hand a classifier one session at a time, and score it after each."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from fscil_tui.classifiers.interface import Classifier, unit
from fscil_tui.data.protocol import BASE
from fscil_tui.errors import RunError
from fscil_tui.report.metrics import SessionMetrics, confusion_matrix, session_metrics
from fscil_tui.store.class_details import ClassDetails
from fscil_tui.store.features import FeatureSet

OnSession = Callable[[int, SessionMetrics], None]


@dataclass(frozen=True)
class Sessions:
    metrics: list[SessionMetrics]
    details: ClassDetails

    def warnings(self) -> list[str]:
        """Name sessions that fell to chance from a base session well above it."""
        fallen = [str(n) for n, each in enumerate(self.metrics) if _near_chance(each)]
        if not fallen or _near_chance(self.metrics[BASE]):
            return []
        return [f"collapsed to chance in session {', '.join(fallen)}"]


def run_sessions(
    features: FeatureSet,
    classifier: Classifier,
    *,
    base_only: bool = False,
    on_session: OnSession = lambda session, metrics: None,
) -> Sessions:
    features = _only_parts(features, classifier.parts)
    learner = classifier.build(features.model)
    arrivals: list[int] = []
    metrics = []
    for session in range(1 if base_only else features.train_sessions.max() + 1):
        shown = features.train_sessions == session
        labels = features.train_labels[shown]
        arrivals += [session] * len(np.unique(labels))
        learner.learn(features.train_features[shown], labels)
        tested = features.test_labels < len(arrivals)
        scores = learner.scores(features.test_features[tested])
        if scores.shape != (tested.sum(), len(arrivals)) or not np.isfinite(scores).all():
            raise RunError(
                f"in session {session}, the {classifier.name} classifier did not give a finite "
                "score for each image and class. If it has a learning rate, lower that"
            )
        metrics.append(session_metrics(scores, features.test_labels[tested], arrivals.count(BASE)))
        on_session(session, metrics[-1])
    embedded = unit(learner.embed(features.prototypes()[: len(arrivals)]))
    details = ClassDetails(
        names=features.class_names[: len(arrivals)],
        sessions=np.array(arrivals),
        confusion=confusion_matrix(scores, features.test_labels[tested]),
        relations=embedded @ embedded.T,
    )
    return Sessions(metrics, details)


def _near_chance(metrics: SessionMetrics) -> bool:
    return metrics.accuracy < 2 * 100 / metrics.classes


def _only_parts(features: FeatureSet, wanted: list[str] | None) -> FeatureSet:
    if wanted is None:
        return features
    parts = features.model.parts
    columns = np.repeat([name in wanted for name in parts], list(parts.values()))
    return replace(
        features,
        model=replace(features.model, parts={n: w for n, w in parts.items() if n in wanted}),
        train_features=features.train_features[:, columns],
        test_features=features.test_features[:, columns],
    )
