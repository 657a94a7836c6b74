"""Scoring a learner over many draws of the shots, on all cores."""

import hashlib
import logging
from collections.abc import Callable
from contextlib import closing, nullcontext
from dataclasses import dataclass, field

import numpy as np

from fscil_tui.evaluation import workers
from fscil_tui.evaluation.evaluation import (
    AllDraws,
    Pass,
    metric_series,
    session_estimates,
)
from fscil_tui.evaluation.finished_draws import FinishedDraws
from fscil_tui.evaluation.measuring import Measuring, plug_in_among
from fscil_tui.evaluation.options import EvalInputs
from fscil_tui.metrics import METRICS
from fscil_tui.sessions.class_wise import ClassWiseLoop, fastest_loop
from fscil_tui.sessions.loop import DrawOutcome, Measured, SessionLearner, SessionLoop
from fscil_tui.sessions.metrics import collapsed_sessions
from fscil_tui.sessions.on_features import FeatureLearner
from fscil_tui.sessions.protocol import Protocol
from fscil_tui.store.class_details import DrawOutcomes
from fscil_tui.store.records import Draws
from fscil_tui.store.summary import Summary
from fscil_tui.threads import one_thread

logger = logging.getLogger(__name__)

OnProgress = Callable[[int, int], None]  # done, total

FIRST = range(1)  # the draw whose class details a result keeps


@dataclass(frozen=True)
class _Batch:
    outcomes: list[DrawOutcome]
    first: Pass | None = field(default=None, compare=False)  # only for the first draw


@dataclass(frozen=True)
class _Drawing:
    """Scores a range of draws, from a loop that has learned the base session."""

    inputs: EvalInputs
    loop: SessionLoop | ClassWiseLoop

    def __call__(self, indices: range) -> _Batch:
        protocols = [_protocol_of_draw(self.inputs, index) for index in indices]
        if indices != FIRST:
            return _Batch(list(self.loop.draws(protocols)))
        with self.loop.branched() as loop:
            results = loop.run(protocols[0])
            first = Pass.of(loop.learner, protocols[0], results)
        return _Batch([DrawOutcome.of(protocols[0], results)], first)


def run_draws(
    inputs: EvalInputs,
    learner: SessionLearner,
    asked: Measuring,
    on_progress: OnProgress,
    finished: FinishedDraws | None,
) -> tuple[Pass, AllDraws, list[Measured]]:
    """Score every draw. Return the first pass, a summary of all, and the measurements."""
    options, first = inputs.options, _protocol_of_draw(inputs, 0)
    assert options.draws
    on_features = isinstance(learner, FeatureLearner)  # one on images has its device to itself
    learner.announce(first, passes=options.draws)
    with one_thread() if on_features else nullcontext():
        loop = fastest_loop(learner, first, (), asked.measure, asked.open_set)
        measured, drawing = loop.prepare_draws(first), _Drawing(inputs, loop)
        first_pass, drawn = _all_draws(drawing, options.draws, on_progress, finished, on_features)
    measured += [each for outcome in drawn for each in outcome.measured]
    return first_pass, _summarise_draws(drawn, inputs, first), measured


def _protocol_of_draw(inputs: EvalInputs, index: int) -> Protocol:
    seed, shuffle = inputs.options.draw_seed, inputs.options.shuffle_classes
    return Protocol(inputs.features, inputs.pools.drawn(seed, index, shuffle))


def _all_draws(
    drawing: _Drawing,
    count: int,
    on_progress: OnProgress,
    finished: FinishedDraws | None,
    may_use_workers: bool,
) -> tuple[Pass, list[DrawOutcome]]:
    """Return the first draw's pass and every draw's outcome. The first draw is run last."""
    size, kept = drawing.loop.draws_at_once, finished.read() if finished else {}
    batches = [range(start, min(start + size, count)) for start in range(1, count, size)]
    drawn = {batch: kept[batch] for batch in batches if batch in kept}
    missing = [*(batch for batch in batches if batch not in kept), FIRST]
    done = sum(map(len, drawn))
    learner = drawing.loop.learner
    plug_in = plug_in_among(learner.classifier.name, drawing.inputs.options.metrics)
    if plug_in and not learner.rewinds:  # each draw then goes on from the one before it
        plug_in, may_use_workers = None, False
    if done:
        logger.warning("going on from %d of %d draws, which an earlier attempt kept", done, count)
    scored = workers.outcomes(drawing, missing, plug_in=plug_in, spread=may_use_workers)
    try:
        with closing(scored):
            for indices, batch in zip(missing, scored, strict=True):
                drawn[indices], done = batch.outcomes, done + len(indices)
                if finished and indices != FIRST:
                    finished.add(indices, batch.outcomes)
                on_progress(done, count)
    except KeyboardInterrupt:
        if finished and done:
            finished.save()
            logger.warning("kept %d of %d draws; repeat the command to go on", done, count)
        raise
    assert batch.first
    return batch.first, [each for indices in (FIRST, *batches) for each in drawn[indices]]


def _summarise_draws(drawn: list[DrawOutcome], inputs: EvalInputs, first: Protocol) -> AllDraws:
    features, options, draws = inputs.features, inputs.options, [each.metrics for each in drawn]
    series, count = metric_series(draws), len(draws)
    digest = hashlib.sha256(features.test_ids.tobytes() + features.test_labels.tobytes())
    for outcome in drawn:
        digest.update(outcome.shots)
    summaries = [Summary.of([session.accuracy for session in each]) for each in draws]
    record = {
        "seed": options.draw_seed,
        "shuffle_classes": options.shuffle_classes,
        "rewinds": True,
        "pool": int(inputs.pools.sizes.min()),
        "fingerprint": digest.hexdigest()[:16],
        "intervals": {
            metric: [each.interval if each else None for each in session_estimates(series[metric])]
            for metric in METRICS
        },
        "last": [summary.last for summary in summaries],
        "mean": [summary.mean for summary in summaries],
        "last_harmonic_mean": [each[-1].harmonic_mean or 0.0 for each in draws],
    }
    collapsed = sum(bool(collapsed_sessions(each)) for each in draws)
    warnings = [f"collapsed to chance in {collapsed} of {count} draws"] if collapsed else []
    return AllDraws(series, Draws.model_validate(record), _wrong_images(drawn, first), warnings)


def _wrong_images(drawn: list[DrawOutcome], first: Protocol) -> DrawOutcomes:
    """Count how often each test image was wrong in the last session."""
    rows = first.test_rows(first.sessions[-1])
    times_wrong = np.full(len(rows), len(drawn), np.uint16)
    for outcome in drawn:
        times_wrong -= np.unpackbits(np.frombuffer(outcome.right, np.uint8), count=len(rows))
    wrong = np.flatnonzero(times_wrong)[rows[times_wrong > 0].argsort()]
    return DrawOutcomes(first.features.test_ids[rows[wrong]], times_wrong[wrong])
