"""Teaching a run a folder of new classes: restore its learner, then run one more session."""

import logging
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from fscil_tui.classifiers.fact import Fact
from fscil_tui.classifiers.interface import Floats
from fscil_tui.classifiers.on_images import ImageClassifier
from fscil_tui.data.packing import NAMED_AT_MOST
from fscil_tui.data.protocol import BASE, Ints
from fscil_tui.data.wording import first_few, printable
from fscil_tui.errors import InputError
from fscil_tui.evaluation.options import EvalInputs, EvalOptions
from fscil_tui.evaluation.scoring import score
from fscil_tui.inference.encoding import FileEncoder
from fscil_tui.inference.images import inputs_of
from fscil_tui.inference.learners import image_learner
from fscil_tui.inference.loading import load_model
from fscil_tui.inference.new_classes import (
    NO_DUPLICATE,
    BenchmarkOrder,
    ClassFolders,
    FilesByClass,
    duplicate_images,
)
from fscil_tui.inference.stored_result import StoredResult
from fscil_tui.inference.taught_runs import Taught, keep_taught
from fscil_tui.sessions.loop import SessionLearner
from fscil_tui.sessions.metrics import SessionMetrics
from fscil_tui.sessions.on_features import FeatureLearner
from fscil_tui.store.features import FeatureSet
from fscil_tui.store.image_paths import ImagePaths
from fscil_tui.store.records import METRICS
from fscil_tui.store.run import Run
from fscil_tui.store.store import Store

logger = logging.getLogger(__name__)

OnProgress = Callable[[str, int, int], None]  # what is being read, done, total


@dataclass(frozen=True)
class Samples:
    """Image files with their labels, and their features under the base session's model."""

    files: list[Path]
    labels: Ints
    features: Floats

    def by_id(self, ids: Ints) -> dict[int, Path]:
        """The files, given the ids of a split that ends with them."""
        return dict(zip(ids[len(ids) - len(self.files) :].tolist(), self.files, strict=True))

    def in_order(self, rows: Ints) -> "Samples":
        return Samples([self.files[row] for row in rows], self.labels[rows], self.features[rows])


def teach(
    store: Store,
    reference: str,
    folder: Path,
    name: str,
    test_folder: Path | None = None,
    *,
    device: str = "auto",
    data: Path | None = None,
    tell: Callable[[str], None] = lambda text: None,
    on_progress: OnProgress = lambda text, done, total: None,
) -> Run:
    """Make a new, finished run with one result. Bad input leaves nothing in the store.

    Only a classifier that trains on images reads earlier ones, for which `data` is --data.
    """
    store.check_free(name)
    stored = StoredResult.find(store, reference)
    parent, classifier, order = stored.run, stored.classifier, BenchmarkOrder.of(stored)
    folders = ClassFolders.read(folder, test_folder, stored.class_names)
    names = stored.class_names + (
        order.class_order([*folders.shots]) if order else [*folders.shots]
    )
    _check_room(stored, len(names))

    model, shape = load_model(store, parent, classifier, device), inputs_of(store, parent)
    encoder = FileEncoder(model, shape, stored.features.train_features.shape[1])
    shots = _samples(encoder, folders.shots, names, "shots", on_progress)
    if order:
        shots = shots.in_order(order.shot_order(shots.features, [names[n] for n in shots.labels]))
    tests = _samples(encoder, folders.tests, names, "test images", on_progress)
    features = _with_session(stored.features, names, shots, tests)
    files = shots.by_id(features.train_ids), tests.by_id(features.test_ids)

    inputs = EvalInputs.of(features, EvalOptions())
    learner: SessionLearner
    if isinstance(classifier, ImageClassifier):
        new_files = ImagePaths().extended(*files)
        learner = image_learner(store, parent, model, classifier, inputs, data, tell, new_files)
    else:
        learner = FeatureLearner(features, classifier)
    known = _known_metrics(stored, tests)
    if known and not learner.restore(parent, stored.number, stored.sessions):
        known = []
    evaluation = score(inputs, learner, known=known)

    if isinstance(classifier, Fact) and len(names) > shape.classes:
        logger.warning(
            "FACT's base training kept room for %d classes, and there are now %d; the new ones "
            "share the same virtual prototypes",
            shape.classes,
            len(names),
        )
    warnings = [*folders.warnings, *_duplicate_warnings(features, tests)]
    return keep_taught(
        name, stored, shape, order, Taught(folder, features, *files, evaluation, warnings)
    )


def _check_room(stored: StoredResult, classes: int) -> None:
    if not isinstance(stored.classifier, ImageClassifier):
        run = stored.run.name
        hint = (
            f"Teach a result with another classifier: `fscil eval {run} incremental.name="
            f"class_mean` adds one, as {run}@{max(stored.run.result_numbers()) + 1}"
        )
        FeatureLearner(stored.features, stored.classifier).check_room(classes, hint)


def _known_metrics(stored: StoredResult, tests: Samples) -> list[SessionMetrics]:
    """The parent's metrics that the new result keeps. With none, all sessions run afresh."""
    result = stored.result
    columns = [result.classes, *(getattr(result, metric) for metric in METRICS)]
    metrics = [SessionMetrics(*session) for session in zip(*columns, strict=True)]
    if not result.on_own_protocol:
        return []
    if not tests.files:
        return metrics[:1]
    tests_old_classes = tests.labels.min() < len(stored.class_names)
    return [] if tests_old_classes or len(metrics) < len(stored.sessions) else metrics


def _samples(
    encoder: FileEncoder, files: FilesByClass, names: list[str], kind: str, on_progress: OnProgress
) -> Samples:
    listed = [(file, label) for label, name in enumerate(names) for file in files.get(name, [])]
    paths = [file for file, _ in listed]
    blocks, done = [np.empty((0, encoder.dimension), dtype=np.float32)], 0
    faults: list[str] = []
    for encoded in encoder.encode(paths):
        blocks.append(encoded.features)
        faults += map(str, encoded.unreadable)
        done += len(encoded.files) + len(encoded.unreadable)
        on_progress(kind, done, len(paths))
    if faults:
        raise InputError(
            f"{len(faults):,} of {len(paths):,} {kind} cannot be read; replace them, or move them "
            "out of the folder:\n" + "\n".join(faults[:NAMED_AT_MOST])
        )
    labels = np.array([label for _, label in listed], dtype=np.int64)
    return Samples(paths, labels, np.vstack(blocks))


def _with_session(old: FeatureSet, names: list[str], shots: Samples, tests: Samples) -> FeatureSet:
    """The features with one more session. A class's new test images replace its old ones."""
    kept, count = ~np.isin(old.test_labels, tests.labels), len(shots.labels)
    # Only base images' first layers are ever read.
    no_first_layer = np.full((count, old.train_first_layer.shape[1]), np.nan, dtype=np.float32)
    return replace(
        old,
        class_names=names,
        train_features=np.vstack([old.train_features, shots.features]),
        train_labels=np.append(old.train_labels, shots.labels),
        train_sessions=np.append(old.train_sessions, np.full(count, old.train_sessions.max() + 1)),
        train_ids=np.append(old.train_ids, _further_ids(old.train_ids, count)),
        train_first_layer=np.vstack([old.train_first_layer, no_first_layer]),
        test_features=np.vstack([old.test_features[kept], tests.features]),
        test_labels=np.append(old.test_labels[kept], tests.labels),
        test_ids=np.append(old.test_ids[kept], _further_ids(old.test_ids, len(tests.labels))),
    )


def _further_ids(ids: Ints, count: int) -> Ints:
    further: Ints = ids.max() + 1 + np.arange(count)
    return further


def _duplicate_warnings(features: FeatureSet, tests: Samples) -> list[str]:
    shown = np.where(features.train_sessions >= BASE, features.train_labels, -1)
    seen = (
        duplicate_images(tests.features, tests.labels, features.train_features, shown)
        != NO_DUPLICATE
    )
    if not seen.any():
        return []
    files = [printable(tests.files[row]) for row in np.flatnonzero(seen)]
    return [
        f"{len(files):,} of {len(seen):,} new test images are identical to a training image, which "
        f"flatters the accuracy: {first_few(files)}"
    ]
