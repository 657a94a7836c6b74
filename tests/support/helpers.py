import os
import sys
import time

import numpy as np

from fscil_tui.classifiers import CLASSIFIERS, TrainedModel
from fscil_tui.classifiers.on_images import ImageClassifier
from fscil_tui.data.protocol import Layout, draw_sessions
from fscil_tui.evaluation.stored_runs import evaluate
from fscil_tui.migration import records as migration
from fscil_tui.recipe.departures import departures
from fscil_tui.runner.launching import Launch, create_run
from fscil_tui.store.class_details import ClassDetails
from fscil_tui.store.features import FeatureSet, write_features
from fscil_tui.store.records import Result, Status

FSCIL = [sys.executable, "-m", "fscil_tui"]
ON_FEATURES = [
    name
    for name in CLASSIFIERS.names()
    if not (issubclass(kind := CLASSIFIERS.load(name), ImageClassifier) or kind.needs_text)
]
QUICK = [
    "train.epochs=3",
    "train.batch_size=32",
    "train.warmup_steps=2",
    "data.base_images=30",
    "data.spare_images=10",
    "runtime.previews=1",
    "runtime.precision=fp32",
]
TINY = [
    "train.epochs=2",
    "train.batch_size=32",
    "data.base_images=12",
    "data.spare_images=0",
    "runtime.previews=0",
]


class Payload:
    """Makes the folder `made` if its pickle is ever run."""

    def __reduce__(self):
        return os.mkdir, ("made",)


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.02)


def blob_features(seed=0, width=12, noise=0.5, head=None):
    """Gaussian classes: 4 base, then two 2-way 3-shot sessions."""
    random = np.random.default_rng(seed)
    centres = random.normal(size=(8, width))
    train_labels, test_labels = np.repeat(np.arange(8), 20), np.repeat(np.arange(8), 10)

    def around(labels):
        return (centres[labels] + noise * random.normal(size=(len(labels), width))).astype("f4")

    return FeatureSet(
        class_names=[f"class {label}" for label in range(8)],
        model=TrainedModel({"backbone": width}, head or {}),
        standard_shots=True,
        train_features=around(train_labels),
        train_labels=train_labels,
        train_sessions=draw_sessions(train_labels, Layout(4, 2, 3, 8), seed),
        train_ids=np.arange(len(train_labels)),
        test_features=around(test_labels),
        test_labels=test_labels,
        test_ids=np.arange(len(test_labels)),
        train_first_layer=around(train_labels)[:, :3],
    )


def quick_classifier(name, **settings):
    kind = CLASSIFIERS.load(name)
    small = {
        key: size for key, size in {"width": 100, "steps": 20}.items() if key in kind.model_fields
    }
    return kind(name=name, **small, **settings)


def blob_run(store, name, features=None, recipe="digits/clom", overrides=()):
    """A finished run whose features are made up, and whose results are really computed."""
    run = create_run(store, Launch(recipe, overrides, name))
    write_features(run.features_file, features or blob_features(noise=1.5))
    Status(state="done", accuracy=run.result(evaluate(run)).accuracy).write(run.status_file)
    return run


def invented_run(store, name, recipe="cifar100/clom", accuracy=None, marks=()):
    """A finished run with made-up figures, for testing how results are shown."""
    accuracy = accuracy or [74.0, 70.0, 66.0, 62.0, 59.0, 56.0, 54.0, 52.0, 49.0]
    run = create_run(store, Launch(recipe, name=name))
    novel = [None, *[20.0] * (len(accuracy) - 1)]
    result = Result(
        created=0.0,
        incremental={"name": "class_mean"},
        setting=run.info().setting,
        marks=list(map(migration.mark, marks)),
        classes=[60 + 5 * session for session in range(len(accuracy))],
        accuracy=accuracy,
        base_accuracy=accuracy,
        novel_accuracy=novel,
        harmonic_mean=novel,
        novel_only_accuracy=novel,
    )
    details = ClassDetails(["a", "[b]"], np.arange(2), np.array([[3, 1], [2, 2]]), np.eye(2))
    run.add_result(result, details)
    Status(state="done", accuracy=accuracy, progress=1.0).write(run.status_file)
    return run


def as_released(run):
    """Strip from a run what version 0.1.0 did not record."""
    later = dict.fromkeys(("identity", "resolved_weights"))
    run.provenance().model_copy(update=later).write(run.provenance_file)
    run.info().model_copy(update={"planned": None}).write(run.info_file)
    for number, result in run.results().items():
        result.classifier_code = None
        result.write(run.details_file(number).with_suffix(".json"))
    return run


def one_line(text):
    return " ".join(text.split())


def marks_of(recipe, *stored):
    return list(map(str, departures(recipe, *stored)))
