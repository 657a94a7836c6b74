"""From features and a classifier to a result, on the run's own shots or over many draws."""

import hashlib
import time
from collections.abc import Callable, Iterator
from statistics import fmean
from typing import Any

import numpy as np

from fscil_tui.classifiers import Classifier
from fscil_tui.data.draws import Draw
from fscil_tui.errors import InputError
from fscil_tui.evaluation.intervals import Estimate
from fscil_tui.evaluation.metrics import SessionMetrics
from fscil_tui.evaluation.options import EvalOptions, validation_features
from fscil_tui.evaluation.sessions import (
    OnSession,
    SessionEvaluator,
    Sessions,
    collapsed_sessions,
    examiner,
)
from fscil_tui.store.class_details import ClassDetails
from fscil_tui.store.features import FeatureSet
from fscil_tui.store.records import METRICS, Draws, Result

OnProgress = Callable[[int, int], None]  # done, total


class Scorer:
    """One protocol on one set of features, for any number of classifiers."""

    def __init__(self, features: FeatureSet, options: EvalOptions) -> None:
        if options.on_validation:
            features = validation_features(features, options.hold_out)
        self.features, self.options = features, options
        self.pools = features.pools(options.way, options.shot)
        if options.draws and not (self.pools.has_spares or options.shuffle_classes):
            raise InputError(
                "these features hold no spare images of the novel classes, so every draw would "
                "be the same. Give a smaller --shot, or cache some with data.spare_images"
            )

    def score(
        self,
        classifier: Classifier,
        *,
        base_only: bool = False,
        on_session: OnSession = lambda session, metrics: None,
        on_progress: OnProgress = lambda done, total: None,
    ) -> tuple[Result, ClassDetails]:
        started, pools = time.perf_counter(), self.pools
        ready = examiner(self.features, classifier)
        if self.options.draws:
            figures, sessions = self._over_draws(ready, self.options.draws, on_progress)
        else:
            sessions = ready.finish(
                pools.own().base_only() if base_only else pools.own(), on_session
            )
            figures = {m: [getattr(each, m) for each in sessions.metrics] for m in METRICS}
            figures["warnings"] = sessions.warnings()
        result = Result(
            created=time.time(),
            incremental=classifier.model_dump(),
            base_only=base_only,
            classes=[each.classes for each in sessions.metrics],
            hold_out=len(pools.sizes) if self.options.on_validation else None,
            way=None if pools.is_own else pools.ways[0],
            shot=None if pools.is_own else int(pools.counts.max()),
            seconds=time.perf_counter() - started,
            **figures,
        )
        return result, sessions.details

    def _over_draws(
        self, ready: SessionEvaluator, count: int, on_progress: OnProgress
    ) -> tuple[dict[str, Any], Sessions]:
        features, options = self.features, self.options
        digest = hashlib.sha256(features.test_ids.tobytes() + features.test_labels.tobytes())

        def draws() -> Iterator[Draw]:
            for index in range(count):
                draw = self.pools.drawn(options.draw_seed, index, options.shuffle_classes)
                shots = features.train_ids[np.concatenate(draw.shots)]
                digest.update(np.concatenate([np.sort(shots), draw.places, draw.ways]).tobytes())
                yield draw

        remaining, outcomes = draws(), []
        first = next(remaining)
        for metrics in ready.metrics(remaining):
            outcomes.append(metrics)
            on_progress(len(outcomes), count)
        sessions = ready.finish(first, lambda session, metrics: None)
        outcomes.insert(0, sessions.metrics)
        estimates = {metric: _by_session(outcomes, metric) for metric in METRICS}
        fallen = sum(bool(collapsed_sessions(each)) for each in outcomes)
        figures: dict[str, Any] = {
            metric: [each and each.mean for each in estimates[metric]] for metric in METRICS
        }
        figures["warnings"] = [f"collapsed to chance in {fallen} of {count} draws"] * bool(fallen)
        figures["draws"] = Draws(
            seed=options.draw_seed,
            shuffle_classes=options.shuffle_classes,
            pool=int(self.pools.sizes.min()),
            fingerprint=digest.hexdigest()[:16],
            intervals={m: [e.interval if e else None for e in estimates[m]] for m in METRICS},
            last=[each[-1].accuracy for each in outcomes],
            mean=[fmean(session.accuracy for session in each) for each in outcomes],
            last_harmonic_mean=[each[-1].harmonic_mean or 0.0 for each in outcomes],
        )
        return figures, sessions


def _by_session(outcomes: list[list[SessionMetrics]], metric: str) -> list[Estimate | None]:
    sessions = ([getattr(each, metric) for each in draws] for draws in zip(*outcomes, strict=True))
    return [None if values[0] is None else Estimate.of(values) for values in sessions]
