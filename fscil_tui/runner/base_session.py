"""The part of a run that needs its device: base training, features and any sessions on images."""

import time
from collections.abc import Iterator

from fscil_tui.classifiers.class_mean import ClassMean
from fscil_tui.classifiers.on_images import ImageClassifier
from fscil_tui.data.benchmark import Benchmark
from fscil_tui.evaluation.scoring import score_features
from fscil_tui.pausing import finish
from fscil_tui.recipe.reference_weights import checkpoint_path
from fscil_tui.runner import probe, provenance, starting_point
from fscil_tui.runner.costs import record_costs
from fscil_tui.runner.extraction import extraction
from fscil_tui.runner.image_sessions import train_sessions
from fscil_tui.runner.recorder import Recorder
from fscil_tui.runner.stopping import Stopped, StopRequest
from fscil_tui.runner.training_events import TrainingEvents
from fscil_tui.store.features import write_features
from fscil_tui.store.records import BestEpoch
from fscil_tui.store.run import Run
from fscil_tui.training import health, memory_advice
from fscil_tui.training.acceleration import FastStep
from fscil_tui.training.device import FP16_HINT, explaining_exhaustion, unusable_gpus
from fscil_tui.training.encoder import Encoder
from fscil_tui.training.loop import Trainer
from fscil_tui.training.model import Model
from fscil_tui.training.session_training import session_stages
from fscil_tui.training.stage import Stage, base_stages
from fscil_tui.training.weights.checkpoint import load_checkpoint, save_checkpoint, weights_of
from fscil_tui.training.weights.given import check_unseen, take_weights

PREVIEW_BASE_IMAGES = 50


class BaseSession:
    def __init__(
        self, run: Run, model: Model, benchmark: Benchmark, recorder: Recorder, stop: StopRequest
    ) -> None:
        self.run, self.model, self.benchmark = run, model, benchmark
        self.recorder, self.stop = recorder, stop
        self.recipe = model.recipe
        self.device = str(model.hardware.device)

    def steps(self, needs_features: bool) -> Iterator[None]:
        """Train, cache the features and run any sessions on images, yielding after each step."""
        self._report_setup()
        stages, sessions = self._stages()
        events = TrainingEvents(self.recorder, [*stages, *sessions])
        with explaining_exhaustion(self.device):
            if self.recipe.checkpoint:
                self._take_given_weights()
            else:
                check_unseen(self.model, self.benchmark)
                provenance.record_provenance(self.run, self.model, self.benchmark)
        with explaining_exhaustion(self.device, memory_advice.for_training(self.recipe)):
            if stages and needs_features:
                starting_point.measure(self.run, Encoder(self.model), self.benchmark)
            for stage, taken in self._unfinished(stages):
                yield from self._train(stage, taken, events)
        advice = memory_advice.for_features(self.recipe, on_host=self.device == "cpu")
        with explaining_exhaustion(self.device, advice):
            if needs_features:
                yield from self._cache_features()
        classifier = self.recipe.incremental
        if isinstance(classifier, ImageClassifier) and not self.run.headline_number():
            yield from train_sessions(
                self.run, self.model, classifier, self.benchmark, self.recorder, events, self.stop
            )

    def _report_setup(self) -> None:
        if self.run.info().device == "auto" and self.model.hardware.device.type != "cuda":
            for problem in unusable_gpus():
                self.recorder.warn(problem)
        is_auto = self.recipe.trains and self.recipe.runtime.precision == "auto"
        if is_auto and self.model.hardware.would_gain_from_fp16:
            self.recorder.phase("starting", FP16_HINT)
        if self.benchmark.shots_origin:  # everyone knows a benchmark's own split
            self.recorder.phase("data", self.benchmark.sessions_text())
        for warning in self.benchmark.warnings:
            self.recorder.warn(warning)
        if note := getattr(self.model.backbone, "loading_note", ""):
            self.recorder.phase("weights", note)
        if self.recipe.trains and self.recipe.backbone.pretrained:
            trained, total = self.model.parameter_counts()
            self.recorder.phase("weights", f"training {trained:,} of {total:,} parameters")

    def _stages(self) -> tuple[list[Stage], list[Stage]]:
        """Return the stages of base training, and of the sessions on images."""
        recipe, classifier = self.recipe, self.recipe.incremental
        stages = base_stages(recipe, self.benchmark) if self.recipe.trains else []
        if not isinstance(classifier, ImageClassifier) or self.run.info().base_only:
            return stages, []
        earlier = stages[-1] if stages else None
        return stages, session_stages(classifier, recipe.transform, self.benchmark, earlier)

    def _take_given_weights(self) -> None:
        """Load the recipe's `checkpoint`. The run keeps a copy, so that file is read only once."""
        kept, weights = self.run.checkpoint_file, weights_of(self.model)
        if kept.exists():
            load_checkpoint(kept, self.model, weights, self.recorder.warn)
        elif path := checkpoint_path(self.recipe):
            self.recorder.phase("weights", f"taking the weights of {path.name}")
            check_unseen(self.model, self.benchmark)
            for note in take_weights(self.model, path, self.benchmark):
                self.recorder.phase("weights", note)
        provenance.record_provenance(self.run, self.model, self.benchmark)
        if not kept.exists():
            save_checkpoint(kept, weights, 0, self.model)

    def _unfinished(self, stages: list[Stage]) -> Iterator[tuple[Stage, int]]:
        """Load any checkpoint, and yield each unfinished stage with the steps taken in it."""
        position, file = 0, self.run.checkpoint_file
        if stages and file.exists():
            position = load_checkpoint(file, self.model, weights_of(self.model), self.recorder.warn)
        for stage in stages:
            taken = position - stage.first_step
            if 0 < taken <= stage.steps and taken % stage.steps_per_epoch == 0:
                # The run may have stopped before it scored this epoch.
                self._track_best_epoch(stage.first_epoch + taken // stage.steps_per_epoch)
            if taken < stage.steps:
                yield stage, max(taken, 0)

    def _train(self, stage: Stage, taken: int, events: TrainingEvents) -> Iterator[None]:
        trainer, file = Trainer(self.model, self.benchmark, stage), self.run.checkpoint_file
        if taken:
            load_checkpoint(file, self.model, trainer.step.state())
            trainer.position = taken
        run_step, saved = self._prepare_step(trainer), time.monotonic()
        stages = len(self.recipe.stages())
        while trainer.position < stage.steps:
            for report in trainer.epoch(run_step):
                yield
                if report is None:
                    continue
                events.emit(report, stage)
                stopping, last = bool(self.stop), report.step == stage.steps
                due = time.monotonic() - saved >= self.recipe.runtime.checkpoint_seconds
                if stopping or last or due:
                    position = stage.first_step + report.step
                    state, is_over = trainer.step.state(), last and stage.number == stages - 1
                    save_checkpoint(file, state, position, self.model, finished=is_over)
                    saved = time.monotonic()
                if stopping:
                    raise Stopped
            epoch = stage.first_epoch + trainer.position // stage.steps_per_epoch
            self._track_best_epoch(epoch)
            yield from self._preview_if_due(epoch)

    def _prepare_step(self, trainer: Trainer) -> FastStep:
        self.recorder.phase("preparing", "preparing the training step")
        run_step = trainer.accelerated(self.recorder.warn)
        for traceback in run_step.tracebacks:
            self.recorder.log(traceback)
        accelerations = run_step.accelerations()
        check = run_step.check or "not needed"
        provenance.amend_latest_start(self.run, **accelerations, step_check=check)
        facts = self.model.hardware.describe()
        active = [name for name, is_on in accelerations.items() if is_on]
        details = [facts["device"], facts["precision"], *active]
        if trainer.stage.number:
            details.append(f"stage {trainer.stage.number + 1}")
        if trainer.position:
            details.append(f"from step {trainer.position}")
        text = f"training on {', '.join(map(str, details))}"
        self.recorder.emit("phase", name="training", text=text, stage=trainer.stage.number + 1)
        return run_step

    def _preview_if_due(self, epoch: int) -> Iterator[None]:
        """Report the sessions' class-mean accuracies at a preview epoch. Training ignores them."""
        epochs = sum(train.epochs for train in self.recipe.stages())
        previews = self.recipe.runtime.previews
        points = {round(epochs * point / (previews + 1)) for point in range(1, previews + 1)}
        if epoch in points - {epochs}:
            features = yield from extraction(
                self.model, self.benchmark, base_images=PREVIEW_BASE_IMAGES
            )
            health.check_features(features.train_features)
            accuracy = score_features(features, ClassMean(name="class_mean")).scores.accuracy
            images = "validation" if self.recipe.data.hold_out else "test"
            self.recorder.emit("preview", epoch=epoch, accuracy=accuracy, images=images)

    def _track_best_epoch(self, epoch: int) -> None:
        """Record the accuracies of the best epoch so far, if asked to, but not its weights."""
        if self.recipe.runtime.report_best_epoch:
            features = finish(extraction(self.model, self.benchmark))
            accuracy = score_features(features, self.recipe.incremental).scores.accuracy
            self.run.offer_epoch(BestEpoch(epoch=epoch, accuracy=accuracy))

    def _cache_features(self) -> Iterator[None]:
        self.recorder.phase("features", "caching features")
        started = time.monotonic()

        def on_progress(done: int, total: int) -> None:
            self.stop.check()
            left = (time.monotonic() - started) * (total - done) / done
            self.recorder.emit(
                "progress", text="features", done=done, total=total, seconds_left=left
            )

        features = yield from extraction(self.model, self.benchmark, on_progress, to_keep=True)
        health.check_features(features.train_features, trained=self.recipe.trains)
        starting_point.compare(self.run, self.recipe, features)
        probe.keep(self.run, self.model)
        record_costs(self.run, self.model)
        write_features(self.run.features_file, features)
