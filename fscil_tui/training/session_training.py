"""Sessions that train on images: what each may see, and the state that it leaves to the next."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path
from typing import Self

import numpy as np
import torch
from torch import Tensor

from fscil_tui.classifiers.interface import Floats, class_means
from fscil_tui.classifiers.on_images import ImageClassifier
from fscil_tui.data.benchmark import Benchmark, Selection
from fscil_tui.data.protocol import BASE, Ints, class_rows
from fscil_tui.errors import RunError
from fscil_tui.sessions.independence import ROUNDING, ROUNDING_IN_BF16
from fscil_tui.sessions.loop import SaveLearner, SessionLearner
from fscil_tui.sessions.protocol import Protocol, Session
from fscil_tui.store.features import FeatureSet
from fscil_tui.store.run import Run
from fscil_tui.training import memory_advice, session_head
from fscil_tui.training.device import explaining_exhaustion
from fscil_tui.training.encoder import Encoder, StageImages
from fscil_tui.training.loop import Report, Trainer
from fscil_tui.training.model import Model
from fscil_tui.training.stage import Stage, base_stages
from fscil_tui.training.weights import checkpoint
from fscil_tui.transforms import Transform

logger = logging.getLogger(__name__)

FORWARD_PASSES_PER_STEP = 4  # roughly, with the backward pass, the augmentation and any teacher


@dataclass(frozen=True)
class Callbacks:
    """The hooks by which an `ImageLearner` reports its work. Any may raise to stop it."""

    on_estimate: Callable[[float], None] = lambda seconds: None
    on_session: Callable[[Session], None] = lambda session: None  # as it begins
    on_report: Callable[[Report, Stage], None] = lambda report, stage: None
    on_encoded: Callable[[int], None] = lambda images: None
    warn: Callable[[str], None] = logger.warning
    log: Callable[[str], None] = logger.debug


class ImageLearner(SessionLearner):
    """A learner that trains on each session's shots and the kept exemplars, and no other image."""

    classifier: ImageClassifier

    def __init__(
        self,
        model: Model,
        classifier: ImageClassifier,
        features: FeatureSet,
        images: Benchmark,
        callbacks: Callbacks,
    ) -> None:
        """Start from the base-trained `model`. The ids of `features` are rows of `images`."""
        super().__init__(classifier)
        self.rounding = ROUNDING if model.hardware.precision == "fp32" else ROUNDING_IN_BF16
        self.model, self._callbacks = model, callbacks
        self._train_ids, self._test_ids = features.train_ids, features.test_ids
        self._classes = len(features.class_names)
        # Each session writes its own labels here, since a draw may shuffle the classes.
        self._images = replace(images, train_labels=images.train_labels.copy())
        self._start_afresh()

    def learn(self, session: Session) -> Iterator[None]:
        self._callbacks.on_session(session)
        shots = self._train_ids[session.rows]
        self._images.train_labels[shots] = session.labels
        visible = np.concatenate([np.flatnonzero(self._is_exemplar.numpy()), shots])
        self.sessions.append(session)
        with self._explaining_exhaustion():
            features = self._begin_session(session, visible)
            if session.number != BASE:
                yield from self._train(visible)
                features = self._features(self._images.training_rows(visible))
            self._end_session(features, visible)

    @torch.no_grad()
    def scores(self, test_rows: Ints) -> Floats:
        with self._explaining_exhaustion():
            features = self._features(self._images.test_rows(self._test_ids[test_rows]))
            return self._head.scores(features).cpu().numpy()

    def prototypes(self, sessions: list[Session]) -> Floats:
        return self._prototypes[: sessions[-1].classes].numpy()

    def kept_bytes(self) -> int:
        exemplars = int(self._is_exemplar.sum()) * int(np.prod(self._images.train_images.shape[1:]))
        return exemplars + sum(each.nbytes for each in self._head.state_dict().values())

    @contextmanager
    def branched(self) -> Iterator[Self]:
        saved, sessions = {n: t.clone() for n, t in self._state().items()}, list(self.sessions)
        yield self
        self._restore(saved, sessions)

    def saver(self) -> SaveLearner:
        return lambda run, number: self.write(run.model_file(number), {})

    def restore(self, run: Run, number: int, sessions: list[Session]) -> bool:
        """Load the model that the run saved for its result `number`, after these sessions."""
        self.read(session_head.saved_model(run, number), sessions)
        return True

    def write(self, path: Path, extra: checkpoint.State) -> None:
        checkpoint.save_checkpoint(path, {**self._state(), **extra}, len(self.sessions), self.model)

    def read(self, path: Path, sessions: list[Session]) -> checkpoint.State:
        """Restore as many of these sessions as the file has learned, and return its tensors."""
        saved, learned = checkpoint.read_checkpoint(path)
        self._restore(saved | checkpoint.frozen_tensors(path, self.model), sessions[:learned])
        return saved

    def announce(self, protocol: Protocol, passes: int) -> None:
        """Report the expected time of all passes, extrapolated from encoding one batch."""
        sessions, learned = protocol.sessions, len(self.sessions)
        work = [len(protocol.test_rows(each)) for each in sessions]
        work[BASE] += len(sessions[BASE].rows)
        for number, stage in enumerate(self._stages(sessions), 1):
            trained = stage.train.epochs * stage.images_per_epoch * len(stage.views)
            work[number] += FORWARD_PASSES_PER_STEP * trained + 2 * len(stage.rows)
        images = sum(work[learned:]) + (passes - 1) * sum(work[1:])
        rows = sessions[BASE].rows[: Encoder(self.model).batch_size]
        sample = self._images.training_rows(self._train_ids[rows])
        with self._explaining_exhaustion():
            self._features(sample)  # the first call also sets the device up
            started = time.perf_counter()
            self._features(sample)
        self._callbacks.on_estimate((time.perf_counter() - started) * images / len(rows))

    def _start_afresh(self) -> None:
        self._head = session_head.new_head(self.model, self.classifier, self._classes)
        self._is_exemplar = torch.zeros(len(self._images.train_labels), dtype=torch.bool)
        classes = max(self._classes, self.model.task.classes)
        self._prototypes = torch.zeros(classes, self.model.feature_width)  # as each class arrived

    def _state(self) -> dict[str, Tensor]:
        own = {"is_exemplar": self._is_exemplar, "prototypes": self._prototypes}
        return checkpoint.weights_of(self.model) | own

    def _restore(self, saved: checkpoint.State, sessions: list[Session]) -> None:
        self._start_afresh()
        session_head.restore_head(self.model, self._head, saved, sessions, self._callbacks.warn)
        self._is_exemplar[saved["is_exemplar"].nonzero()] = True
        self._prototypes[: sessions[-1].classes] = saved["prototypes"][: sessions[-1].classes]
        self.sessions = list(sessions)

    def _stages(self, sessions: list[Session]) -> list[Stage]:
        recipe = self.model.recipe
        earlier = base_stages(recipe, self._images)[-1] if recipe.trains else None
        labels = [each.labels for each in sessions]
        return _planned_stages(self.classifier, recipe.transform, labels, earlier)

    @torch.no_grad()
    def _begin_session(self, session: Session, visible: Ints) -> Tensor:
        """Prepare the head and the backbone, and return the visible images' features."""
        # Layers that the head adds must start alike after a resume, and in every draw.
        torch.manual_seed(self.model.recipe.seed + session.number)
        session_head.enter_session(self._head, session)
        if session.number != BASE:
            self._head.prepare_backbone(self.model.network())
        features = self._features(self._images.training_rows(visible))
        labels = torch.tensor(self._images.train_labels[visible], device=features.device)
        self._head.begin_session(self.model.network(), features, labels)
        self._head.to(features.device)
        return features

    def _train(self, visible: Ints) -> Iterator[None]:
        if not self.classifier.trains:
            StageImages(self.model, self._images, visible).show_to(self._head.after_training)
            return
        stage = replace(self._stages(self.sessions)[-1], rows=visible)
        trainer = Trainer(self.model, self._images, stage)
        run_step = trainer.accelerated(self._callbacks.warn)
        for traceback in run_step.tracebacks:
            self._callbacks.log(traceback)
        try:
            while trainer.position < stage.steps:
                for report in trainer.epoch(run_step):
                    yield
                    if report:
                        self._callbacks.on_report(report, stage)
        except RunError as error:
            hint = "In a session, those keys are under incremental.train"
            raise RunError(f"{error}. {hint}") from None

    @torch.no_grad()
    def _end_session(self, features: Tensor, visible: Ints) -> None:
        head, labels = self._head, self._images.train_labels[visible]
        head.end_session(features, torch.tensor(labels, device=features.device))
        head.to(features.device)
        means = class_means(features.cpu().numpy(), labels)[head.old_classes - head.classes :]
        self._prototypes[head.old_classes : head.classes] = torch.tensor(means)
        for label in range(head.old_classes, head.classes):
            own = np.flatnonzero(labels == label)
            self._is_exemplar[visible[own[self._choose_exemplars(features[own])]]] = True

    def _choose_exemplars(self, features: Tensor) -> list[int]:
        count = _exemplar_count(self.classifier, len(features))
        if count in (0, len(features)):
            return list(range(count))
        chosen = self._head.choose_exemplars(features, count)
        if len(chosen) != count or len(set(chosen)) != count:
            raise RunError(f"choose_exemplars must give {count} different rows, and gave {chosen}")
        return chosen

    def _features(self, images: Selection) -> Tensor:
        encoder = Encoder(self.model)
        features, _ = encoder.encode(images, self._callbacks.on_encoded, first_layer=False)
        return torch.from_numpy(features).to(encoder.device)

    def _explaining_exhaustion(self) -> AbstractContextManager[None]:
        device = str(self.model.hardware.device)
        return explaining_exhaustion(device, memory_advice.for_sessions(self.classifier))


def session_stages(
    classifier: ImageClassifier, transform: Transform, benchmark: Benchmark, earlier: Stage | None
) -> list[Stage]:
    """Plan the stages of a benchmark's own sessions, for counting their epochs and images."""
    sessions = benchmark.train_sessions
    labels = [benchmark.train_labels[sessions == each] for each in range(sessions.max() + 1)]
    return _planned_stages(classifier, transform, labels, earlier)


def _planned_stages(
    classifier: ImageClassifier, transform: Transform, labels: list[Ints], earlier: Stage | None
) -> list[Stage]:
    """Plan a stage for each session after the base one, from each session's labels.

    Only the number of a stage's rows is right, because the exemplars are not chosen yet.
    """
    views, stages, exemplars = classifier.training_views(transform), list[Stage](), 0
    for before, shots in pairwise(labels if classifier.trains else []):
        exemplars += sum(_exemplar_count(classifier, len(rows)) for rows in class_rows(before))
        earlier = Stage(classifier.train, views, np.arange(exemplars + len(shots)), earlier=earlier)
        stages.append(earlier)
    return stages


def _exemplar_count(classifier: ImageClassifier, images: int) -> int:
    return images if classifier.exemplars == "all" else min(classifier.exemplars, images)
