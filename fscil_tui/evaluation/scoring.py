"""From features and a classifier to scores, on the run's own shots or over many draws."""

import hashlib
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from fscil_tui.classifiers import Classifier
from fscil_tui.data.draws import Draw, Pools
from fscil_tui.data.wording import first_few
from fscil_tui.errors import InputError, RunError
from fscil_tui.evaluation.intervals import Estimate
from fscil_tui.evaluation.metrics import SessionMetrics
from fscil_tui.evaluation.options import EvalOptions, validation_features
from fscil_tui.evaluation.protocol import collapsed_sessions
from fscil_tui.evaluation.results import Scores
from fscil_tui.evaluation.sessions import (
    Earlier,
    OnSession,
    SessionEvaluator,
    grade_both_ends,
    session_evaluator,
)
from fscil_tui.recipe import plugins
from fscil_tui.store.features import FeatureSet
from fscil_tui.store.records import METRICS, Draws
from fscil_tui.store.summary import Summary

OnProgress = Callable[[int, int], None]  # done, total


@dataclass(frozen=True)
class Testbed:
    """Features as the options arrange them. Any number of classifiers can be scored on one."""

    features: FeatureSet
    pools: Pools
    options: EvalOptions

    @classmethod
    def of(cls, features: FeatureSet, options: EvalOptions) -> "Testbed":
        if options.on_validation:
            features = validation_features(features, options.hold_out)
        pools = features.pools(options.way, options.shot)
        if options.draws and not pools.ways:
            raise InputError(
                "--draws needs novel classes, and all of these are base classes; add --validation "
                "to hold some out"
            )
        if options.draws and not (pools.has_spares or options.shuffle_classes):
            raise InputError(
                "these features hold no spare images of the novel classes, so every draw would "
                "be the same. Give a smaller --shot, or cache some with data.spare_images"
            )
        testbed = cls(features, pools, options)
        if (options.draws or not pools.is_own) and (untested := testbed.untested_names()):
            raise InputError(
                "--draws, --way and --shot need test images of every class, and there are none "
                f"of {first_few(untested)}"
            )
        return testbed

    def untested_names(self) -> list[str]:
        return [self.features.class_names[label] for label in self.features.untested_classes()]

    @property
    def tests_last_session(self) -> bool:
        """False only after `teach` without test images."""
        features = self.features
        last = features.train_labels[features.train_sessions == features.train_sessions.max()]
        return bool(features.test_labels.max() >= last.min())


@plugins.explaining_errors(RunError)
def score(
    testbed: Testbed,
    classifier: Classifier,
    *,
    base_only: bool = False,
    on_session: OnSession = lambda session, metrics: None,
    on_progress: OnProgress = lambda done, total: None,
    earlier: Earlier | None = None,
) -> Scores:
    """`earlier` serves only if the last session is untested. Otherwise all are scored afresh."""
    started, pools, options = time.perf_counter(), testbed.pools, testbed.options
    features, is_tested = testbed.features, testbed.tests_last_session
    if not is_tested:
        scores = Scores.of(grade_both_ends(features, classifier, earlier), features.standard_shots)
    elif options.draws:
        evaluator = session_evaluator(features, classifier)
        scores = _over_draws(testbed, evaluator, options.draws, on_progress)
    else:
        draw = pools.own().base_only() if base_only else pools.own()
        sessions = session_evaluator(features, classifier).finish(draw, on_session)
        scores = Scores.of(sessions, features.standard_shots)
    return replace(
        scores,
        warnings=[*scores.warnings, *_on_untested(testbed, scores)],
        base_only=base_only or not is_tested,
        hold_out=len(pools.sizes) if options.on_validation else None,
        way=None if pools.is_own else pools.ways[0],
        shot=None if pools.is_own else int(pools.counts.max()),
        seconds=time.perf_counter() - started,
    )


def _on_untested(testbed: Testbed, scores: Scores) -> list[str]:
    if not (untested := testbed.untested_names()):
        return []
    lack = f"there are no test images of {first_few(untested)}"
    if testbed.tests_last_session:
        return [f"{lack}, so the accuracies leave those out"]
    confusion = scores.details.confusion
    return [
        f"{lack}, so the later sessions have no accuracy. Among all {len(confusion)} classes, the "
        f"other classes' test images score {100 * confusion.trace() / confusion.sum():.2f}"
    ]


def _over_draws(
    testbed: Testbed, evaluator: SessionEvaluator, count: int, on_progress: OnProgress
) -> Scores:
    features, pools, options = testbed.features, testbed.pools, testbed.options
    digest = hashlib.sha256(features.test_ids.tobytes() + features.test_labels.tobytes())

    def draws() -> Iterator[Draw]:
        for index in range(count):
            draw = pools.drawn(options.draw_seed, index, options.shuffle_classes)
            shots = features.train_ids[np.concatenate(draw.shots)]
            digest.update(np.concatenate([np.sort(shots), draw.places, draw.ways]).tobytes())
            yield draw

    remaining, outcomes = draws(), []
    first = next(remaining)  # scored last, because its class details use the learner up
    for metrics in evaluator.metrics(remaining):
        outcomes.append(metrics)
        on_progress(len(outcomes), count)
    sessions = evaluator.finish(first, lambda session, metrics: None)
    outcomes.insert(0, sessions.metrics)
    estimates = {metric: _by_session(outcomes, metric) for metric in METRICS}
    summaries = [Summary.of([session.accuracy for session in each]) for each in outcomes]
    fallen = sum(bool(collapsed_sessions(each)) for each in outcomes)
    return Scores(
        classes=[each.classes for each in sessions.metrics],
        accuracies={m: [e.mean if e else None for e in estimates[m]] for m in METRICS},
        details=sessions.details,
        warnings=[f"collapsed to chance in {fallen} of {count} draws"] if fallen else [],
        draws=Draws.model_validate(
            {
                "seed": options.draw_seed,
                "shuffle_classes": options.shuffle_classes,
                "pool": int(pools.sizes.min()),
                "fingerprint": digest.hexdigest()[:16],
                "intervals": {
                    m: [e.interval if e else None for e in estimates[m]] for m in METRICS
                },
                "last": [summary.last for summary in summaries],
                "mean": [summary.mean for summary in summaries],
                "last_harmonic_mean": [each[-1].harmonic_mean or 0.0 for each in outcomes],
            }
        ),
    )


def _by_session(outcomes: list[list[SessionMetrics]], metric: str) -> list[Estimate | None]:
    sessions = ([getattr(each, metric) for each in draws] for draws in zip(*outcomes, strict=True))
    return [None if values[0] is None else Estimate.of(values) for values in sessions]
