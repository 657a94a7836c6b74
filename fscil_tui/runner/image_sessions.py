"""A run's own sessions on images, with their events and a checkpoint after each."""

import math
import time
from collections.abc import Iterator
from dataclasses import astuple, fields, replace
from typing import Any

import numpy as np
import torch
from torch import Tensor

from fscil_tui.classifiers.on_images import ImageClassifier
from fscil_tui.data.benchmark import Benchmark
from fscil_tui.evaluation.evaluation import Evaluation, Pass
from fscil_tui.evaluation.options import EvalInputs, EvalOptions
from fscil_tui.evaluation.recipes import evaluation_recipe
from fscil_tui.evaluation.results import keep_result
from fscil_tui.runner.recorder import Recorder
from fscil_tui.runner.stopping import StopRequest
from fscil_tui.runner.training_events import TrainingEvents
from fscil_tui.sessions.loop import SessionLoop
from fscil_tui.sessions.metrics import SessionMetrics
from fscil_tui.sessions.protocol import Protocol, Session
from fscil_tui.store.run import Run
from fscil_tui.store.run_features import stored_features
from fscil_tui.training.loop import Report
from fscil_tui.training.model import Model
from fscil_tui.training.session_training import Callbacks, ImageLearner
from fscil_tui.training.stage import Stage

SCALARS = len(fields(SessionMetrics)) - 1  # all fields but `by_session`


def train_sessions(
    run: Run,
    model: Model,
    classifier: ImageClassifier,
    benchmark: Benchmark,
    recorder: Recorder,
    events: TrainingEvents,
    stop: StopRequest,
) -> Iterator[None]:
    """Train the sessions and keep the result. A stop loses only the session under way."""
    info, started, protocol = run.info(), time.perf_counter(), Protocol(stored_features(run))
    protocol = protocol.base_only() if info.base_only else protocol

    def begin(session: Session) -> None:
        last = protocol.sessions[-1].number
        recorder.phase("training", f"session {session.number} of {last}, on images")

    def report(report: Report, stage: Stage) -> None:
        events.emit(report, stage)
        stop.check()

    def end(number: int, metrics: SessionMetrics) -> None:
        learner.write(run.sessions_file, {"metrics": _as_table(loop.metrics)})
        recorder.emit("session", session=number, **vars(metrics))

    callbacks = Callbacks(
        on_session=begin,
        on_report=report,
        on_encoded=lambda _: stop.check(),
        warn=recorder.warn,
        log=recorder.log,
    )
    learner = ImageLearner(model, classifier, protocol.features, benchmark, callbacks)
    loop = SessionLoop(learner)
    if run.sessions_file.exists():
        table = learner.read(run.sessions_file, protocol.sessions)["metrics"]
        for number, row in enumerate(table[: len(learner.sessions)]):
            loop.metrics.append(_as_metrics(row, number))
            recorder.emit("session", session=number, **vars(loop.metrics[-1]))
    results = yield from loop.steps(protocol, end)
    inputs = EvalInputs.of(protocol.features, EvalOptions())
    first = Pass.of(learner, protocol, results)
    seconds = time.perf_counter() - started
    evaluation = Evaluation.of(inputs, learner, first, seconds, base_only=info.base_only)
    number = keep_result(run, info, evaluation_recipe(run), evaluation, with_learner=False)
    for warning in run.result(number).warnings:
        recorder.warn(warning)


def _as_table(metrics: list[SessionMetrics]) -> Tensor:
    """Return a row for each session: its scalar metrics, then its row of the accuracy matrix."""
    table = np.full((len(metrics), SCALARS + len(metrics)), np.nan)
    for row, each in zip(table, metrics, strict=True):
        *numbers, by_session = astuple(each)
        row[: SCALARS + len(by_session)] = [*numbers, *by_session]
    return torch.from_numpy(table)


def _as_metrics(row: Tensor, session: int) -> SessionMetrics:
    """Read a row of `_as_table`. An earlier release's row ends before top-5."""
    values: list[Any] = [None if math.isnan(value) else value for value in row.tolist()]
    metrics = SessionMetrics(int(values[0]), *values[1:SCALARS])
    if metrics.top5_accuracy is None:
        return metrics
    return replace(metrics, by_session=values[SCALARS : SCALARS + session + 1])
