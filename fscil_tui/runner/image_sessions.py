"""A run's sessions, for a classifier that goes on training on images."""

import math
import time
from collections.abc import Iterator
from dataclasses import astuple, fields

import numpy as np
import torch
from torch import Tensor

from fscil_tui.classifiers.on_images import ImageClassifier
from fscil_tui.data.benchmark import Benchmark
from fscil_tui.data.draws import Pools
from fscil_tui.errors import RunError
from fscil_tui.evaluation.metrics import SessionMetrics
from fscil_tui.evaluation.protocol import Session, Sessions, sessions_of
from fscil_tui.evaluation.recipes import evaluation_recipe
from fscil_tui.evaluation.results import Scores, keep_result
from fscil_tui.runner.recorder import Recorder
from fscil_tui.runner.stopping import StopRequest
from fscil_tui.runner.training_events import TrainingEvents
from fscil_tui.store.run import Run
from fscil_tui.training.checkpoint import load_checkpoint, save_checkpoint
from fscil_tui.training.loop import Trainer
from fscil_tui.training.model import Model
from fscil_tui.training.session_training import SessionLearner
from fscil_tui.training.stage import Stage


class ImageSessions:
    def __init__(
        self,
        run: Run,
        model: Model,
        classifier: ImageClassifier,
        benchmark: Benchmark,
        recorder: Recorder,
        stop: StopRequest,
    ) -> None:
        self.run, self.benchmark, self.recorder, self.stop = run, benchmark, recorder, stop
        self.learner = SessionLearner(model, classifier, benchmark, lambda images: stop.check())

    def steps(self, stages: list[Stage], events: TrainingEvents) -> Iterator[None]:
        """Ends with the run's result. A stop loses only the session that is under way."""
        run, learner, started = self.run, self.learner, time.perf_counter()
        info, name, sessions = run.info(), learner.classifier.name, _own_sessions(self.benchmark)
        table = torch.zeros(len(sessions), len(fields(SessionMetrics)), dtype=torch.float64)
        state, done, graded = learner.state() | {"metrics": table}, 0, None
        if run.sessions_file.exists():
            done = load_checkpoint(run.sessions_file, learner.model, state, self.recorder.warn)
        for session in sessions:
            number = session.number
            if number >= done:
                self.recorder.phase("training", f"session {number} of {len(stages)}, on images")
                learner.begin(session.rows)
                if number:
                    yield from self._train(
                        learner.stage_for(stages[number - 1], session.rows), events
                    )
                learner.end(session.rows)
                graded = session.grade(learner.scores(session.test_rows), name)
                table[number] = _as_row(graded.metrics)
                save_checkpoint(run.sessions_file, state, number + 1)
            self.recorder.emit("session", session=number, **vars(_as_metrics(table[number])))
        if graded is None:  # it had stopped between the last session and the result
            learner.head.know_classes([each.classes for each in sessions])
            graded = sessions[-1].grade(learner.scores(sessions[-1].test_rows), name)
        whole = Sessions.of(
            list(map(_as_metrics, table)),
            sessions,
            graded,
            self.benchmark.class_names,
            learner.prototypes.numpy(),
        )
        scores = Scores.of(whole, self.benchmark.standard_shots, time.perf_counter() - started)
        number = keep_result(run, info, evaluation_recipe(run, []), scores)
        for warning in run.result(number).warnings:
            self.recorder.warn(warning)

    def _train(self, stage: Stage, events: TrainingEvents) -> Iterator[None]:
        trainer = Trainer(self.learner.model, self.benchmark, stage)
        run_step = trainer.accelerated(self.recorder.warn)
        try:
            while trainer.position < stage.steps:
                for report in trainer.epoch(run_step):
                    yield
                    if report:
                        events.emit(report, stage)
                        self.stop.check()
        except RunError as error:
            raise RunError(
                f"{error}. In a session, those keys are under incremental.train"
            ) from None


def _own_sessions(benchmark: Benchmark) -> list[Session]:
    labels, sessions = benchmark.train_labels, benchmark.train_sessions
    draw = Pools(labels, sessions, np.arange(len(labels)), None, None).own()
    return sessions_of(labels, sessions, benchmark.test_labels, draw)


def _as_row(metrics: SessionMetrics) -> Tensor:
    values = [torch.nan if value is None else value for value in astuple(metrics)]
    return torch.tensor(values, dtype=torch.float64)


def _as_metrics(row: Tensor) -> SessionMetrics:
    classes, accuracy, base_accuracy, *of_novel = row.tolist()
    of_novel = [None if math.isnan(value) else value for value in of_novel]
    return SessionMetrics(int(classes), accuracy, base_accuracy, *of_novel)
