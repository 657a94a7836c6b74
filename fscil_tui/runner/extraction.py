"""Extracting a model's features of a benchmark's images."""

from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager
from dataclasses import replace

import numpy as np

from fscil_tui.backbones import BACKBONES, Backbone
from fscil_tui.classifiers.interface import Floats
from fscil_tui.classifiers.text import text_key
from fscil_tui.data.benchmark import Benchmark
from fscil_tui.data.class_names import readable
from fscil_tui.data.protocol import BASE, SPARE, Ints, limit_per_class
from fscil_tui.methods import METHODS
from fscil_tui.sessions.independence import checked, dependence, is_near, label_free_order
from fscil_tui.store.features import FeatureSet
from fscil_tui.training.encoder import Encoder
from fscil_tui.training.model import Model

CHECKED_IMAGES = 8  # the test images that a plug-in's network is checked on


def extraction(
    model: Model,
    benchmark: Benchmark,
    on_progress: Callable[[int, int], None] = lambda done, total: None,
    *,
    to_keep: bool = False,
    base_images: int | None = None,
) -> Generator[None, None, FeatureSet]:
    """Extract the features of the training and test images, yielding after each batch.

    `to_keep` adds what only draws and diagnostics need. `base_images` limits each base class.
    """
    labels = benchmark.train_labels
    sessions = limit_per_class(labels, benchmark.train_sessions, BASE, base_images)
    train_ids = np.flatnonzero(sessions >= (SPARE if to_keep else BASE))
    test_ids = benchmark.tested_rows()
    texts, done = class_texts(model.recipe.backbone, benchmark.class_names), 0

    def advance(images: int) -> None:
        nonlocal done
        done += images
        on_progress(done, len(train_ids) + len(test_ids))

    encoder = Encoder(model)
    train, test = benchmark.training_rows(train_ids), benchmark.test_rows(test_ids)
    with _checking_independence(model, benchmark):
        train_features, first = yield from encoder.encoding(train, advance, first_layer=to_keep)
        test_features, _ = yield from encoder.encoding(test, advance, first_layer=False)
    trained = encoder.trained_model()
    return FeatureSet(
        class_names=benchmark.class_names,
        model=replace(trained, head=trained.head | texts),
        standard_shots=benchmark.standard_shots,
        train_features=train_features,
        train_labels=labels[train_ids],
        train_sessions=sessions[train_ids],
        train_ids=train_ids,
        test_features=test_features,
        test_labels=benchmark.test_labels[test_ids],
        test_ids=test_ids,
        train_first_layer=first,
        train_digests=benchmark.digests[0][train_ids] if to_keep else None,
        test_digests=benchmark.digests[1][test_ids] if to_keep else None,
    )


@contextmanager
def _checking_independence(model: Model, benchmark: Benchmark) -> Iterator[None]:
    """Refuse a plug-in whose features of a test image depend on other images, in any batch."""
    recipe, key = model.recipe, "features.transductive"
    backbone, method = recipe.backbone.name, recipe.method.name
    is_built_in = BACKBONES.is_built_in(backbone) and METHODS.is_built_in(method)
    if is_built_in or recipe.features.transductive:
        yield
        return
    encoder = Encoder(model, in_fp32=True)  # so that rounding is small beside any real dependence
    rows = label_free_order(len(benchmark.test_labels))[:CHECKED_IMAGES]

    def features(some: Ints) -> Floats:
        return encoder.encode(benchmark.test_rows(some), lambda count: None, first_layer=False)[0]

    before = checked(features, rows, key)[0]
    yield
    if not is_near(features(rows[:1])[0], before):
        raise dependence(key)


def class_texts(backbone: Backbone, names: list[str]) -> dict[str, Floats]:
    """Return the classes' text embeddings for `TrainedModel.head`, if the backbone has any."""
    if not backbone.has_text:
        return {}
    embeddings = backbone.text_embeddings(list(map(readable, names)))
    return dict(zip(map(text_key, names), embeddings, strict=True))
