"""From a model and a benchmark to a set of features."""

from collections.abc import Callable

import numpy as np

from fscil_tui.data.benchmark import Benchmark
from fscil_tui.data.protocol import BASE, SPARE, limit_per_class
from fscil_tui.store.features import FeatureSet
from fscil_tui.training.model import Model

PREVIEW_BASE_IMAGES = 50


def extract_features(
    model: Model, benchmark: Benchmark, on_progress: Callable[[int, int], None], *, preview: bool
) -> FeatureSet:
    """A preview leaves out the spare images and most base images. Progress is (done, total)."""
    labels, sessions = benchmark.train_labels, benchmark.train_sessions
    if preview:
        sessions = limit_per_class(labels, sessions, BASE, PREVIEW_BASE_IMAGES)
    train_ids = np.flatnonzero(sessions >= (BASE if preview else SPARE))
    test_ids = np.arange(len(benchmark.test_labels))
    done = 0

    def advance(images: int) -> None:
        nonlocal done
        done += images
        on_progress(done, len(train_ids) + len(test_ids))

    return FeatureSet(
        class_names=benchmark.class_names,
        model=model.for_sessions(),
        standard_shots=benchmark.standard_shots,
        train_features=model.extract(benchmark.train_images, train_ids, advance),
        train_labels=labels[train_ids],
        train_sessions=sessions[train_ids],
        train_ids=train_ids,
        test_features=model.extract(benchmark.test_images, test_ids, advance),
        test_labels=benchmark.test_labels,
        test_ids=test_ids,
    )
