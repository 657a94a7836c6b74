"""Scoring a learner, on the run's own shots or over many draws."""

import hashlib
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from statistics import median
from typing import Any

import numpy as np

from fscil_tui import plugins
from fscil_tui.classifiers.interface import Classifier, l2_normalise
from fscil_tui.data.protocol import class_rows
from fscil_tui.errors import RunError
from fscil_tui.evaluation.intervals import Estimate
from fscil_tui.evaluation.measuring import Measuring
from fscil_tui.evaluation.options import EvalInputs, EvalOptions
from fscil_tui.metrics import ACCURACIES, METRICS
from fscil_tui.sessions import matrix
from fscil_tui.sessions.class_wise import fastest_loop
from fscil_tui.sessions.loop import OnScores, OnSession, SessionLearner, SessionResults
from fscil_tui.sessions.matrix import Percents
from fscil_tui.sessions.metrics import SessionMetrics, collapsed_sessions, confusion_matrix
from fscil_tui.sessions.on_features import FeatureLearner
from fscil_tui.sessions.protocol import Protocol
from fscil_tui.setting import Setting
from fscil_tui.store.class_details import SHOTS_KEPT, ClassDetails, DrawOutcomes, ImageDetails
from fscil_tui.store.features import FeatureSet
from fscil_tui.store.marks import Mark
from fscil_tui.store.records import Draws, Result
from fscil_tui.store.summary import Summary
from fscil_tui.wording import first_few

OnProgress = Callable[[int, int], None]  # done, total


@dataclass(frozen=True)
class Evaluation:
    """A result that is not stored yet, with its class details and the learner that gave it."""

    result: Result
    details: ClassDetails
    learner: SessionLearner

    @classmethod
    def of(
        cls, learner: SessionLearner, protocol: Protocol, results: SessionResults
    ) -> "Evaluation":
        """From one pass through the sessions."""
        details, metrics = _class_details(learner, protocol, results), results.metrics
        fallen = ", ".join(map(str, collapsed_sessions(metrics)))
        collapse = [f"collapsed to chance in session {fallen}"] if fallen else []
        result = Result(
            created=time.time(),
            incremental=learner.classifier.model_dump(),
            marks=[] if protocol.features.standard_shots else [Mark.of_fact("shots")],
            warnings=[*collapse, *_untested_warnings(protocol, details)],
            base_only=len(metrics) < len(protocol.sessions),
            classes=[each.classes for each in metrics],
            session_seconds=median(results.seconds) if results.seconds else None,
            kept_bytes=results.kept_bytes,
            **_means(_series([metrics])),
        )
        return cls(result, details, learner)


@plugins.explaining_errors(RunError)
def score(
    inputs: EvalInputs,
    learner: SessionLearner,
    *,
    base_only: bool = False,
    known: Sequence[SessionMetrics] = (),
    on_session: OnSession = lambda number, metrics: None,
    on_progress: OnProgress = lambda done, total: None,
    on_scores: OnScores | None = None,
) -> Evaluation:
    """Run the sessions. `known` holds the metrics of those that a restored learner has learned."""
    started, pools, options = time.perf_counter(), inputs.pools, inputs.options
    asked = Measuring(options.metrics, on_scores)
    if options.draws:
        evaluation = _over_draws(inputs, learner, options.draws, on_progress, asked)
    else:
        protocol = Protocol(inputs.features, pools.own().base_only() if base_only else pools.own())
        learner.announce(protocol, passes=1)
        loop = fastest_loop(learner, protocol, known, asked.on_scores, asked.open_set)
        results = loop.run(protocol, on_session)
        evaluation = Evaluation.of(learner, protocol, results)
    result = evaluation.result
    result.base_only |= base_only
    result.metrics = asked.measured(len(result.accuracy))
    for key, value in inputs.departures().items():
        setattr(result, key, value)
    tested = inputs.tested.model_copy(update={"shuffled": options.shuffle_classes})
    result.setting = Setting(tested=tested, validation=options.on_validation)
    result.seconds = time.perf_counter() - started
    return evaluation


def score_features(features: FeatureSet, classifier: Classifier) -> Evaluation:
    """Run the features' own sessions with this classifier."""
    return score(EvalInputs.of(features, EvalOptions()), FeatureLearner(features, classifier))


def _over_draws(
    inputs: EvalInputs,
    learner: SessionLearner,
    count: int,
    on_progress: OnProgress,
    asked: Measuring,
) -> Evaluation:
    """The accuracies are means over the draws, and the class details are the first draw's."""
    features, pools, options = inputs.features, inputs.pools, inputs.options
    digest = hashlib.sha256(features.test_ids.tobytes() + features.test_labels.tobytes())

    def protocols() -> Iterator[Protocol]:
        for index in range(count):
            draw = pools.drawn(options.draw_seed, index, options.shuffle_classes)
            shots = features.train_ids[np.concatenate(draw.shots)]
            digest.update(np.concatenate([np.sort(shots), draw.places, draw.ways]).tobytes())
            yield Protocol(features, draw)

    others, draws = protocols(), []
    first = next(others)  # run last, because its class details need the learner as it then stands
    learner.announce(first, passes=count)
    loop = fastest_loop(learner, first, (), asked.on_scores, asked.open_set)
    rows = first.test_rows(first.sessions[-1])
    times_right = np.zeros(len(rows), np.int64)
    for metrics in loop.draws(others, times_right):
        draws.append(metrics)
        on_progress(len(draws), count)
    results = loop.run(first)
    draws.insert(0, results.metrics)
    evaluation = Evaluation.of(learner, first, results)
    times_wrong = count - times_right - (results.predictions == first.test_labels[rows])
    wrong = np.flatnonzero(times_wrong)[rows[times_wrong > 0].argsort()]
    outcomes = DrawOutcomes(features.test_ids[rows[wrong]], times_wrong[wrong].astype(np.uint16))
    evaluation = replace(evaluation, details=replace(evaluation.details, draws=outcomes))
    result, series = evaluation.result, _series(draws)
    for metric, means in _means(series).items():
        setattr(result, metric, means)
    intervals = {
        metric: [each.interval if each else None for each in _by_session(series[metric])]
        for metric in METRICS
    }
    fallen = sum(bool(collapsed_sessions(each)) for each in draws)
    result.warnings = [f"collapsed to chance in {fallen} of {count} draws"] if fallen else []
    result.marks = []  # the run's own shots play no part
    summaries = [Summary.of([session.accuracy for session in each]) for each in draws]
    result.draws = Draws.model_validate(
        {
            "seed": options.draw_seed,
            "shuffle_classes": options.shuffle_classes,
            "pool": int(pools.sizes.min()),
            "fingerprint": digest.hexdigest()[:16],
            "intervals": intervals,
            "last": [summary.last for summary in summaries],
            "mean": [summary.mean for summary in summaries],
            "last_harmonic_mean": [each[-1].harmonic_mean or 0.0 for each in draws],
        }
    )
    return evaluation


def _series(draws: Sequence[Sequence[SessionMetrics]]) -> dict[str, Percents]:
    """By a result's key, draws x sessions, with NaN for no value. The matrix has a further axis."""
    series = {
        metric: np.array([[getattr(each, metric) for each in drawn] for drawn in draws], float)
        for metric in ACCURACIES
    }
    if not all(each.by_session for each in draws[0]):
        return series  # it goes on from sessions that an earlier release scored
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


def _means(series: dict[str, Percents]) -> dict[str, Any]:
    """Over the draws, as a result's lists."""

    def listed(values: Percents) -> list[float | None]:
        return [each.mean if each else None for each in _by_session(values)]

    return {
        key: listed(values)
        if values.ndim == 2
        else [listed(values[:, number, : number + 1]) for number in range(values.shape[1])]
        for key, values in series.items()
    }


def _by_session(values: Percents) -> list[Estimate | None]:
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
