"""Turning the sessions' outcomes into scores and class details."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import median
from typing import Any, NamedTuple

import numpy as np

from fscil_tui.classifiers.interface import l2_normalise
from fscil_tui.data.protocol import class_rows
from fscil_tui.evaluation.intervals import Estimate
from fscil_tui.evaluation.options import EvalInputs
from fscil_tui.metrics import ACCURACIES
from fscil_tui.sessions import matrix
from fscil_tui.sessions.loop import SaveLearner, SessionLearner, SessionResults
from fscil_tui.sessions.matrix import Percents
from fscil_tui.sessions.metrics import SessionMetrics, collapsed_sessions, confusion_matrix
from fscil_tui.sessions.protocol import Protocol
from fscil_tui.setting import Tested
from fscil_tui.store.class_details import SHOTS_KEPT, ClassDetails, DrawOutcomes, ImageDetails
from fscil_tui.store.records import Draws, MetricValues, Scores
from fscil_tui.wording import first_few


@dataclass(frozen=True)
class Pass:
    """What is kept of one pass through the sessions. Of many draws, it is the first."""

    metrics: list[SessionMetrics]
    details: ClassDetails
    warnings: list[str]
    is_whole: bool  # whether every session has an accuracy
    session_seconds: float | None
    kept_bytes: int | None

    @classmethod
    def of(cls, learner: SessionLearner, protocol: Protocol, results: SessionResults) -> "Pass":
        details, metrics = _class_details(learner, protocol, results), list(results.metrics)
        fallen = ", ".join(map(str, collapsed_sessions(metrics)))
        collapse = [f"collapsed to chance in session {fallen}"] if fallen else []
        return cls(
            metrics,
            details,
            [*collapse, *_untested_warnings(protocol, details)],
            is_whole=len(metrics) == len(protocol.sessions),
            session_seconds=median(results.seconds) if results.seconds else None,
            kept_bytes=results.kept_bytes,
        )


class AllDraws(NamedTuple):
    """What a result keeps of its draws, beside the first one's `Pass`."""

    series: dict[str, Percents]
    record: Draws
    outcomes: DrawOutcomes
    warnings: list[str]


@dataclass(frozen=True)
class Evaluation:
    """Scores that are not stored yet, with all that is stored beside them.

    Attributes:
        has_other_shots: Whether the scores come from other shots than the benchmark's own.
        observed: What the caller's `observe` returned, for each session of each draw.
    """

    scores: Scores
    tested: Tested
    has_other_shots: bool
    details: ClassDetails
    save_learner: SaveLearner | None
    observed: Sequence[Any]

    @classmethod
    def of(
        cls,
        inputs: EvalInputs,
        learner: SessionLearner,
        first: Pass,
        seconds: float,
        *,
        base_only: bool,
        draws: AllDraws | None = None,
        further: dict[str, MetricValues] | None = None,
        observed: Sequence[Any] = (),
    ) -> "Evaluation":
        """Summarise one pass, or all `draws`. `further` holds the requested metrics."""
        scores = Scores(
            base_only=base_only or not first.is_whole,
            classes=[each.classes for each in first.metrics],
            metrics=further or {},
            shortcuts=learner.shortcuts,
            warnings=(draws or first).warnings,
            seconds=seconds,
            session_seconds=first.session_seconds,
            kept_bytes=first.kept_bytes,
            draws=draws.record if draws else None,
            **series_means(draws.series if draws else metric_series([first.metrics])),
            **inputs.departures(),
        )
        return cls(
            scores,
            inputs.tested.model_copy(update={"shuffled": inputs.options.shuffle_classes}),
            has_other_shots=not (draws or inputs.features.standard_shots),
            details=replace(first.details, draws=draws.outcomes if draws else None),
            save_learner=None if draws else learner.saver(),
            observed=observed,
        )


def metric_series(draws: Sequence[Sequence[SessionMetrics]]) -> dict[str, Percents]:
    """Return each metric as draws x sessions, NaN if undefined. The matrix has a third axis."""
    series = {
        metric: np.array([[getattr(each, metric) for each in drawn] for drawn in draws], float)
        for metric in ACCURACIES
    }
    if not all(each.by_session for each in draws[0]):
        return series  # it goes on from sessions that have no row of the matrix
    count, classes = len(draws[0]), [each.classes for each in draws[0]]
    accuracies = np.full((len(draws), count, count), np.nan)
    for number in range(count):
        accuracies[:, number, : number + 1] = [drawn[number].by_session for drawn in draws]
    return series | {
        "top5_accuracy": np.array([[each.top5_accuracy for each in drawn] for drawn in draws]),
        "generalised_accuracy": matrix.generalised_accuracy(accuracies, classes),
        "forgetting": matrix.forgetting(accuracies),
        "backward_transfer": matrix.backward_transfer(accuracies),
        "accuracy_matrix": accuracies,
    }


def series_means(series: dict[str, Percents]) -> dict[str, Any]:
    """Average over the draws, giving the lists that a result stores."""

    def listed(values: Percents) -> list[float | None]:
        return [each.mean if each else None for each in session_estimates(values)]

    return {
        key: listed(values)
        if values.ndim == 2
        else [listed(values[:, number, : number + 1]) for number in range(values.shape[1])]
        for key, values in series.items()
    }


def session_estimates(values: Percents) -> list[Estimate | None]:
    return [None if np.isnan(each[0]) else Estimate.of(each) for each in values.T.tolist()]


def _class_details(
    learner: SessionLearner, protocol: Protocol, results: SessionResults
) -> ClassDetails:
    features, sessions, last = protocol.features, protocol.sessions, protocol.sessions[-1]
    tested = protocol.test_rows(last)
    labels, prototypes = protocol.test_labels[tested], l2_normalise(learner.prototypes(sessions))
    wrong = np.flatnonzero(results.predictions != labels)
    wrong = wrong[tested[wrong].argsort()]
    shots = [each.rows[rows[:SHOTS_KEPT]] for each in sessions for rows in class_rows(each.labels)]
    new_classes = np.diff([0, *(each.classes for each in sessions)])
    return ClassDetails(
        names=last.class_names,
        sessions=np.repeat(np.arange(len(sessions)), new_classes),
        confusion=confusion_matrix(results.predictions, labels, last.classes),
        relations=prototypes @ prototypes.T,
        images=ImageDetails(
            wrong_ids=features.test_ids[tested[wrong]],
            wrong_labels=labels[wrong],
            wrong_predictions=results.predictions[wrong],
            wrong_margins=results.margins[wrong].astype(np.float32),
            shot_ids=features.train_ids[np.concatenate(shots)],
            shot_labels=np.repeat(np.arange(len(shots)), list(map(len, shots))),
        ),
    )


def _untested_warnings(protocol: Protocol, details: ClassDetails) -> list[str]:
    if not (untested := protocol.features.untested_classes()):
        return []
    lack, confusion = f"there are no test images of {first_few(untested)}", details.confusion
    if protocol.tests_last_session:
        return [f"{lack}, so the accuracies leave those out"]
    return [
        f"{lack}, so the later sessions have no accuracy. Among all {len(confusion)} classes, the "
        f"other classes' test images score {100 * confusion.trace() / confusion.sum():.2f}"
    ]
