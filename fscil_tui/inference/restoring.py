"""Extracting the features of a run that was packed without them."""

import logging
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

from fscil_tui.classifiers.class_mean import ClassMean
from fscil_tui.errors import InputError
from fscil_tui.inference.original_data import check_unchanged, find_data
from fscil_tui.pausing import finish
from fscil_tui.recipe.reference_weights import without_reference_images
from fscil_tui.store.features import write_features
from fscil_tui.store.run import Run
from fscil_tui.store.run_features import stored_features
from fscil_tui.store.store import Store

logger = logging.getLogger(__name__)


def restore_features(
    run: Run,
    data: Path | None,
    device: str,
    tell: Callable[[str], None],
    on_transfer: Callable[[str, int, int], None],
) -> None:
    """Extract the run's features.h5 from its weights and data set, replacing its outline."""
    tell(f"extracting the features of {run.name}, which its pack left out")
    on_progress = partial(on_transfer, "features")
    store = Store(run.path.parents[1])
    try:
        check_unchanged(run, benchmark := find_data(store, run, data))
        from fscil_tui.inference.loading import cached_precision, load_model
        from fscil_tui.runner.extraction import extraction

        model = load_model(store, run, ClassMean(name="class_mean"), device)
    except InputError as error:
        raise InputError(
            f"{run.name} was packed without its features, and they cannot be extracted: {error}"
        ) from None
    benchmark = without_reference_images(model.recipe, benchmark)
    features = finish(extraction(model, benchmark, on_progress, to_keep=True))
    then, now = stored_features(run, only_labels=True).arrays(), features.arrays()
    if any(each.ndim == 1 and not np.array_equal(each, now[name]) for name, each in then.items()):
        raise InputError(f"{run.name} had other images or sessions than this copy of its data set")
    if (own := cached_precision(run)) != (precision := model.hardware.precision):
        logger.warning(
            "%s was made in %s, so its features in %s differ by rounding", run.name, own, precision
        )
    write_features(run.features_file, features)
    run.outline_file.unlink(missing_ok=True)
