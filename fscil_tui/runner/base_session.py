"""A run's time on its device: base training, then the features."""

import time
from collections.abc import Iterator
from dataclasses import asdict

from fscil_tui.classifiers.class_mean import ClassMean
from fscil_tui.data.benchmark import Benchmark
from fscil_tui.evaluation.sessions import run_sessions
from fscil_tui.recipe.reference_weights import checkpoint_path
from fscil_tui.recipe.schema import REFERENCE
from fscil_tui.runner import provenance
from fscil_tui.runner.extraction import extract_features
from fscil_tui.runner.recorder import Recorder
from fscil_tui.runner.stopping import Stopped, StopRequest
from fscil_tui.store.features import write_features
from fscil_tui.store.records import BestEpoch
from fscil_tui.store.run import Run
from fscil_tui.training import health
from fscil_tui.training.checkpoint import load_checkpoint, save_checkpoint, weights_of
from fscil_tui.training.given_weights import take_weights
from fscil_tui.training.loop import Report, Trainer
from fscil_tui.training.model import Model

PREVIEW_BASE_IMAGES = 50


class BaseSession:
    def __init__(
        self, run: Run, model: Model, benchmark: Benchmark, recorder: Recorder, stop: StopRequest
    ) -> None:
        self.run, self.model, self.benchmark = run, model, benchmark
        self.recorder, self.stop = recorder, stop
        self.recipe = model.recipe
        self._usual_speed: float | None = None

    def steps(self) -> Iterator[None]:
        """Does it all, pausing after each training step."""
        if note := getattr(self.model.backbone, "loading_note", ""):
            self.recorder.phase("weights", note)
        if self.recipe.checkpoint:
            self._take_given_weights()
        else:
            provenance.record_provenance(self.run, self.model, self.benchmark)
            if self.recipe.method.trains:
                yield from self._train(Trainer(self.model, self.benchmark))
        self._cache_features()

    def _take_given_weights(self) -> None:
        """The run keeps a copy, so the file is read only once."""
        kept, weights = self.run.checkpoint_file, weights_of(self.model)
        if kept.exists():
            load_checkpoint(kept, self.model, weights, self.recorder.warn)
        elif path := checkpoint_path(self.recipe):
            self.recorder.phase("weights", f"taking the weights of {path.name}")
            unused = take_weights(self.model, path)
            if unused and self.recipe.checkpoint != REFERENCE:
                self.recorder.phase("weights", unused)
        provenance.record_provenance(self.run, self.model, self.benchmark)
        if not kept.exists():
            save_checkpoint(kept, weights, 0)

    def _train(self, trainer: Trainer) -> Iterator[None]:
        if self.run.checkpoint_file.exists():
            trainer.position = load_checkpoint(
                self.run.checkpoint_file, self.model, trainer.step.state(), self.recorder.warn
            )
        if trainer.position and trainer.position % trainer.steps_per_epoch == 0:
            self._track_best_epoch(trainer)  # it may have stopped just before that
        if trainer.position == trainer.total_steps:
            return
        self.recorder.phase("preparing", "preparing the training step")
        run_step = trainer.accelerated(self.recorder.warn)
        ways = {"compiled": run_step.compiled, "cuda_graph": run_step.captured}
        provenance.amend_latest_start(self.run, **ways)
        facts = self.model.hardware.describe()
        words = [facts["device"], facts["precision"], *(way for way in ways if ways[way])]
        resumed = f", from step {trainer.position}" if trainer.position else ""
        self.recorder.phase("training", f"training on {', '.join(map(str, words))}{resumed}")
        saved = time.monotonic()
        while trainer.position < trainer.total_steps:
            for report in trainer.epoch(run_step):
                yield
                if report is None:
                    continue
                self._emit(report, trainer)
                stopping, last = bool(self.stop), report.step == trainer.total_steps
                due = time.monotonic() - saved >= self.recipe.runtime.checkpoint_seconds
                if stopping or last or due:
                    save_checkpoint(self.run.checkpoint_file, trainer.step.state(), report.step)
                    saved = time.monotonic()
                if stopping:
                    raise Stopped
            self._track_best_epoch(trainer)
            self._preview_if_due(trainer.position // trainer.steps_per_epoch)

    def _emit(self, report: Report, trainer: Trainer) -> None:
        speed = report.images_per_second
        self._usual_speed = 0.9 * (self._usual_speed or speed) + 0.1 * speed
        epochs_left = (trainer.total_steps - report.step) / trainer.steps_per_epoch
        self.recorder.emit(
            "train",
            **asdict(report),
            steps_per_epoch=trainer.steps_per_epoch,
            epochs=self.recipe.train.epochs,
            seconds_left=round(epochs_left * trainer.images_per_epoch / self._usual_speed, 1),
        )

    def _preview_if_due(self, epoch: int) -> None:
        """Shown and then forgotten: nothing that training does depends on it."""
        epochs, previews = self.recipe.train.epochs, self.recipe.runtime.previews
        points = {round(epochs * point / (previews + 1)) for point in range(1, previews + 1)}
        if epoch in points - {epochs}:
            features = extract_features(self.model, self.benchmark, base_images=PREVIEW_BASE_IMAGES)
            health.check_features(features.train_features)
            sessions = run_sessions(features, ClassMean(name="class_mean"))
            accuracy = [each.accuracy for each in sessions.metrics]
            self.recorder.emit("preview", epoch=epoch, accuracy=accuracy)

    def _track_best_epoch(self, trainer: Trainer) -> None:
        """Only figures are kept: the checkpoint and the features stay the last epoch's."""
        if self.recipe.runtime.report_best_epoch:
            features = extract_features(self.model, self.benchmark)
            metrics = run_sessions(features, self.recipe.incremental).metrics
            epoch = trainer.position // trainer.steps_per_epoch
            self.run.offer_epoch(
                BestEpoch(epoch=epoch, accuracy=[each.accuracy for each in metrics])
            )

    def _cache_features(self) -> None:
        self.recorder.phase("features", "caching features")
        started = time.monotonic()

        def on_progress(done: int, total: int) -> None:
            self.stop.check()
            left = (time.monotonic() - started) * (total - done) / done
            self.recorder.emit(
                "progress", text="features", done=done, total=total, seconds_left=left
            )

        features = extract_features(self.model, self.benchmark, on_progress, to_keep=True)
        health.check_features(features.train_features)
        write_features(self.run.features_file, features)
