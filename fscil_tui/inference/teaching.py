"""Teaching a run a folder of new classes: restore its learner, then run one more session."""

import logging
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from fscil_tui.classifiers.interface import Floats
from fscil_tui.classifiers.on_images import ImageClassifier
from fscil_tui.data.images.class_folders import FilesByClass
from fscil_tui.data.images.prepared import NAMED_AT_MOST
from fscil_tui.data.protocol import Ints
from fscil_tui.data.source import left_out_words
from fscil_tui.errors import InputError
from fscil_tui.evaluation.options import EvalInputs, EvalOptions
from fscil_tui.evaluation.scoring import score
from fscil_tui.inference.encoding import FileEncoder
from fscil_tui.inference.images import inputs_of
from fscil_tui.inference.learners import image_learner
from fscil_tui.inference.loading import load_model
from fscil_tui.inference.new_classes import BenchmarkOrder, NewClasses
from fscil_tui.inference.original_data import with_digests
from fscil_tui.inference.stored_result import StoredResult
from fscil_tui.inference.taught_runs import Taught, keep_taught
from fscil_tui.methods.fact.classifier import Fact
from fscil_tui.metrics import ACCURACIES
from fscil_tui.runner.extraction import class_texts
from fscil_tui.sessions.independence import label_free_order
from fscil_tui.sessions.loop import SessionLearner
from fscil_tui.sessions.metrics import SessionMetrics
from fscil_tui.sessions.on_features import FeatureLearner
from fscil_tui.store.features import FeatureSet
from fscil_tui.store.image_paths import ImagePaths
from fscil_tui.store.run import Run
from fscil_tui.store.store import Store
from fscil_tui.wording import printable

logger = logging.getLogger(__name__)

OnProgress = Callable[[str, int, int], None]  # what is being read, done, total


@dataclass(frozen=True)
class Samples:
    """Image files with their labels, and their features under the base session's model."""

    files: list[Path]
    labels: Ints
    features: Floats
    digests: Ints  # of their pixels

    def by_id(self, ids: Ints) -> dict[int, Path]:
        """Map the last of a split's `ids` to these files."""
        return dict(zip(ids[len(ids) - len(self.files) :].tolist(), self.files, strict=True))

    def only(self, rows: Ints) -> "Samples":
        files = [self.files[row] for row in rows]
        return Samples(files, self.labels[rows], self.features[rows], self.digests[rows])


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
    """Teach a result the classes in `folder`, as a new run. Bad input leaves nothing in the store.

    `data` is --data, for a classifier that trains on images and so reads earlier ones.
    """
    store.check_free(name)
    stored = StoredResult.find(store, reference)
    parent, classifier, order = stored.run, stored.classifier, BenchmarkOrder.of(stored)
    folders = NewClasses.read(folder, test_folder, stored.class_names)
    new = list(folders.shots)
    names = stored.class_names + (order.class_order(new) if order else new)
    _check_room(stored, len(names))

    model, shape = load_model(store, parent, classifier, device), inputs_of(store, parent)
    encoder = FileEncoder(model, shape, stored.features.train_features.shape[1])
    shots = _encode_samples(encoder, folders.shots, names, "shots", on_progress)
    if order:
        shots = shots.only(order.shot_order(shots.features, [names[n] for n in shots.labels]))
    tests = _encode_samples(encoder, folders.tests, names, "test images", on_progress)
    old = _with_digests(stored, tests, data)
    tests, left_out = _without_seen(tests, old, shots, len(stored.class_names))
    head = old.model.head | class_texts(model.recipe.backbone, names[len(stored.class_names) :])
    features = _with_session(replace(old, model=replace(old.model, head=head)), names, shots, tests)
    files = shots.by_id(features.train_ids), tests.by_id(features.test_ids)

    inputs = EvalInputs.of(features, EvalOptions())
    learner: SessionLearner
    if isinstance(classifier, ImageClassifier):
        new_files = ImagePaths().extended(*files)
        learner = image_learner(store, parent, model, classifier, inputs, data, tell, new_files)
    else:
        learner = FeatureLearner(features, classifier)
    learner.compute_as(stored.result)
    retested = np.isin(old.test_ids, features.test_ids, invert=True).any()
    known = [] if retested else _known_metrics(stored, tests)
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
    taught = Taught(folder, features, *files, evaluation, [*folders.warnings, *left_out])
    return keep_taught(name, stored, shape, order, taught)


def _check_room(stored: StoredResult, classes: int) -> None:
    if not isinstance(stored.classifier, ImageClassifier):
        run, command = stored.run, stored.run.command("eval", "incremental.name=class_mean")
        hint = (
            f"Teach a result with another classifier: `{command}` adds one, as "
            f"{run.name}@{max(run.result_numbers()) + 1}"
        )
        FeatureLearner(stored.features, stored.classifier).check_room(classes, hint)


def _known_metrics(stored: StoredResult, tests: Samples) -> list[SessionMetrics]:
    """Return the parent's metrics that the new result keeps. With none, all sessions run afresh."""
    result = stored.result
    columns: list[list[Any]] = [result.classes, *(getattr(result, metric) for metric in ACCURACIES)]
    if result.accuracy_matrix:
        columns += [result.top5_accuracy, result.accuracy_matrix]
    metrics = [SessionMetrics(*session) for session in zip(*columns, strict=True)]
    if not result.on_own_protocol:
        return []
    if not tests.files:
        return metrics[:1]
    tests_old_classes = tests.labels.min() < len(stored.class_names)
    return [] if tests_old_classes or len(metrics) < len(stored.sessions) else metrics


def _encode_samples(
    encoder: FileEncoder, files: FilesByClass, names: list[str], kind: str, on_progress: OnProgress
) -> Samples:
    listed = [(file, label) for label, name in enumerate(names) for file in files.get(name, [])]
    paths, order = [file for file, _ in listed], label_free_order(len(listed))
    blocks, done = [np.empty((0, encoder.dimension), dtype=np.float32)], 0
    faults: list[str] = []
    digests: list[int] = []
    for encoded in encoder.encode([paths[row] for row in order], with_digests=True):
        digests += encoded.digests
        blocks.append(encoded.features)
        faults += map(str, encoded.unreadable)
        done += len(encoded.files) + len(encoded.unreadable)
        on_progress(kind, done, len(paths))
    if faults:
        raise InputError(
            f"{len(faults):,} of {len(paths):,} {kind} cannot be read; replace them, or move them "
            "out of the folder:\n" + "\n".join(sorted(faults)[:NAMED_AT_MOST])
        )
    labels = np.array([label for _, label in listed], dtype=np.int64)
    back = order.argsort()
    return Samples(paths, labels, np.vstack(blocks)[back], np.array(digests, dtype=np.int64)[back])


def _with_session(old: FeatureSet, names: list[str], shots: Samples, tests: Samples) -> FeatureSet:
    """Return the features with one more session. A class's new test images replace its old ones."""
    kept, count = ~np.isin(old.test_labels, tests.labels), len(shots.labels)
    train_digests = test_digests = None
    if old.train_digests is not None and old.test_digests is not None:
        kept &= ~np.isin(old.test_digests, shots.digests)
        train_digests = np.append(old.train_digests, shots.digests)
        test_digests = np.append(old.test_digests[kept], tests.digests)
    # Only base images' first layers are ever read.
    no_first_layer = np.full((count, old.train_first_layer.shape[1]), np.nan, dtype=np.float32)
    return replace(
        old,
        class_names=names,
        train_features=np.vstack([old.train_features, shots.features]),
        train_labels=np.append(old.train_labels, shots.labels),
        train_sessions=np.append(old.train_sessions, np.full(count, old.train_sessions.max() + 1)),
        train_ids=np.append(old.train_ids, _next_ids(old.train_ids, count)),
        train_first_layer=np.vstack([old.train_first_layer, no_first_layer]),
        test_features=np.vstack([old.test_features[kept], tests.features]),
        test_labels=np.append(old.test_labels[kept], tests.labels),
        test_ids=np.append(old.test_ids[kept], _next_ids(old.test_ids, len(tests.labels))),
        train_digests=train_digests,
        test_digests=test_digests,
    )


def _next_ids(ids: Ints, count: int) -> Ints:
    further: Ints = ids.max() + 1 + np.arange(count)
    return further


def _with_digests(stored: StoredResult, tests: Samples, data: Path | None) -> FeatureSet:
    """Return the run's features, with their images' digests if the new test images need them."""
    features = stored.features
    if features.train_digests is not None or (tests.labels >= len(stored.class_names)).all():
        return features
    try:
        return with_digests(features, stored.store, stored.run, data)
    except InputError as error:
        raise InputError(
            f"to check that it was not trained on the test images of its own classes, "
            f"{stored.run.name} needs its images: {error}. Or test only the new classes"
        ) from None


def _without_seen(
    tests: Samples, old: FeatureSet, shots: Samples, old_classes: int
) -> tuple[Samples, list[str]]:
    """Drop the test images that have a training image's pixels. Return the rest and any warning."""
    seen = np.isin(tests.digests, shots.digests)
    if old.train_digests is not None:
        seen |= np.isin(tests.digests, old.train_digests)
    if not seen.any():
        return tests, []
    if not (tests.labels[~seen] >= old_classes).any():
        raise InputError("every test image of the new classes is also a shot; test on others")
    names = [printable(tests.files[row]) for row in np.flatnonzero(seen)]
    return tests.only(np.flatnonzero(~seen)), [left_out_words(names, len(seen))]
