"""Scoring a learner, on the run's own shots or over many draws."""

import time
from collections.abc import Sequence

from fscil_tui import plugins
from fscil_tui.classifiers.interface import Classifier
from fscil_tui.errors import RunError
from fscil_tui.evaluation.draws import OnProgress, run_draws
from fscil_tui.evaluation.evaluation import Evaluation, Pass
from fscil_tui.evaluation.finished_draws import FinishedDraws
from fscil_tui.evaluation.measuring import Measuring, Observe
from fscil_tui.evaluation.options import EvalInputs, EvalOptions
from fscil_tui.sessions.class_wise import fastest_loop
from fscil_tui.sessions.loop import OnSession, SessionLearner
from fscil_tui.sessions.metrics import SessionMetrics
from fscil_tui.sessions.on_features import FeatureLearner
from fscil_tui.sessions.protocol import Protocol
from fscil_tui.store.features import FeatureSet


@plugins.explaining_errors(RunError)
def score(
    inputs: EvalInputs,
    learner: SessionLearner,
    *,
    base_only: bool = False,
    known: Sequence[SessionMetrics] = (),
    on_session: OnSession = lambda number, metrics: None,
    on_progress: OnProgress = lambda done, total: None,
    observe: Observe | None = None,
    finished: FinishedDraws | None = None,
) -> Evaluation:
    """Run the sessions.

    `known` holds the metrics of the sessions that a restored learner has already learned.
    `finished` holds the draws of an earlier attempt, and keeps those of this one.
    """
    started, pools, options = time.perf_counter(), inputs.pools, inputs.options
    asked = Measuring(options.metrics, observe)
    if options.draws:
        first, draws, measured = run_draws(inputs, learner, asked, on_progress, finished)
    else:
        protocol = Protocol(inputs.features, pools.own().base_only() if base_only else pools.own())
        learner.announce(protocol, passes=1)
        loop = fastest_loop(learner, protocol, known, asked.measure, asked.open_set)
        results = loop.run(protocol, on_session)
        first, draws, measured = Pass.of(learner, protocol, results), None, list(results.measured)
    return Evaluation.of(
        inputs,
        learner,
        first,
        time.perf_counter() - started,
        base_only=base_only,
        draws=draws,
        further=asked.summarise(measured, len(first.metrics)),
        observed=[each.observed for each in measured],
    )


def score_features(features: FeatureSet, classifier: Classifier) -> Evaluation:
    return score(EvalInputs.of(features, EvalOptions()), FeatureLearner(features, classifier))
