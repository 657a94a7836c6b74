"""One more session, from a folder of new classes. No earlier image is read."""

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
from fscil_tui.evaluation.metrics import SessionMetrics
from fscil_tui.evaluation.options import EvalOptions
from fscil_tui.evaluation.scoring import Testbed, score
from fscil_tui.evaluation.sessions import Earlier, check_room, new_learner, only_parts
from fscil_tui.inference.awaited import Awaited
from fscil_tui.inference.encoding import FileEncoder
from fscil_tui.inference.learned import Learned, Warn
from fscil_tui.inference.lesson import FilesByClass, Lesson
from fscil_tui.inference.taught_runs import Taught, keep_taught
from fscil_tui.inference.twins import NO_TWIN, twins
from fscil_tui.store.features import FeatureSet
from fscil_tui.store.run import Run
from fscil_tui.store.store import Store

OnProgress = Callable[[str, int, int], None]  # what is being read, done, total


@dataclass(frozen=True)
class Samples:
    files: list[Path]
    labels: Ints
    features: Floats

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
    warn: Warn = lambda text: None,
    on_progress: OnProgress = lambda text, done, total: None,
) -> Run:
    """A new, finished run with one result. Bad input leaves nothing in the store."""
    store.check_free(name)
    learned = Learned.find(store, reference, warn)
    lesson = Lesson.read(folder, test_folder, learned.class_names)
    _check_teachable(learned, len(learned.class_names) + len(lesson.shots))
    awaited = Awaited.of(learned)
    new_names = awaited.class_order(list(lesson.shots)) if awaited else list(lesson.shots)
    names = [*learned.class_names, *new_names]
    encoder = FileEncoder(learned, device, "auto", warn)
    shots = _samples(encoder, lesson.shots, names, "shots", on_progress)
    if awaited:
        shots = shots.in_order(awaited.shot_order(shots.features, [names[n] for n in shots.labels]))
    tests = _samples(encoder, lesson.tests, names, "test images", on_progress)
    features = _with_session(learned.features, names, shots, tests)
    testbed = Testbed.of(features, EvalOptions())
    scores = score(testbed, learned.classifier, earlier=_earlier(learned))
    if isinstance(learned.classifier, Fact) and len(names) > encoder.inputs.classes:
        warn(
            f"FACT's base training kept room for {encoder.inputs.classes} classes, and there are "
            f"now {len(names)}; the new ones share the same virtual prototypes"
        )
    warnings = [*lesson.warnings, *_on_seen_tests(features, tests)]
    taught = Taught(folder, features, shots.files, tests.files, scores, warnings)
    return keep_taught(name, learned, encoder.inputs, awaited, taught)


def _check_teachable(learned: Learned, classes: int) -> None:
    classifier, run = learned.classifier, learned.run.name
    hint = (
        f"Teach a result with another classifier: `fscil eval {run} incremental.name=class_mean` "
        f"adds one, as {run}@{max(learned.run.result_numbers()) + 1}"
    )
    if isinstance(classifier, ImageClassifier):
        raise InputError(
            f"incremental.name={classifier.name} trains the backbone in each session, with a head "
            "that was sized for its data set and with any earlier images that it keeps. "
            f"{hint}, on the base session's backbone"
        )
    learner = new_learner(only_parts(learned.features, classifier.parts), classifier)
    check_room(learner, classifier, classes, hint)


def _earlier(learned: Learned) -> Earlier | None:
    result, state = learned.result, learned.state()
    if state is None or not result.on_own_protocol:
        return None
    return Earlier(SessionMetrics(result.classes[0], result.accuracy[0], result.accuracy[0]), state)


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
    """A class's new test images take the place of its old ones, so that none counts twice."""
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


def _on_seen_tests(features: FeatureSet, tests: Samples) -> list[str]:
    shown = np.where(features.train_sessions >= BASE, features.train_labels, -1)
    seen = twins(tests.features, tests.labels, features.train_features, shown) != NO_TWIN
    if not seen.any():
        return []
    files = [printable(tests.files[row]) for row in np.flatnonzero(seen)]
    return [
        f"{len(files):,} of {len(seen):,} new test images are identical to a training image, which "
        f"flatters the accuracy: {first_few(files)}"
    ]
