"""Choosing the learner for a finished run: on its cached features, or on its images.

Only the second imports torch.
"""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from fscil_tui.classifiers.interface import Classifier
from fscil_tui.classifiers.on_images import ImageClassifier
from fscil_tui.errors import InputError
from fscil_tui.evaluation.options import EvalInputs
from fscil_tui.evaluation.stored_runs import BuildLearner, on_features
from fscil_tui.report.event_lines import duration
from fscil_tui.sessions.loop import SessionLearner
from fscil_tui.store.run import Run
from fscil_tui.store.store import Store

if TYPE_CHECKING:
    from fscil_tui.store.image_paths import ImagePaths
    from fscil_tui.training.model import Model


def learner_builder(
    store: Store, run: Run, device: str, data: Path | None, tell: Callable[[str], None]
) -> BuildLearner:
    """Return the `build_learner` for `evaluate`. `device`, `data` and `tell` serve images only."""

    def build(inputs: EvalInputs, classifier: Classifier) -> SessionLearner:
        if not isinstance(classifier, ImageClassifier) or run.info().imported:
            return on_features(inputs, classifier)
        from fscil_tui.inference.loading import load_model

        model = load_model(store, run, classifier, device)
        return image_learner(store, run, model, classifier, inputs, data, tell)

    return build


def image_learner(
    store: Store,
    run: Run,
    model: "Model",
    classifier: ImageClassifier,
    inputs: EvalInputs,
    data: Path | None,
    tell: Callable[[str], None],
    new_files: "ImagePaths | None" = None,
) -> SessionLearner:
    """Build a learner that trains the run's base model on images, and tells its expected time."""
    from fscil_tui.inference.original_data import images_behind
    from fscil_tui.training.session_training import Callbacks, ImageLearner

    try:
        images = images_behind(inputs.features, store, run, data, new_files)
    except InputError as error:
        raise InputError(
            f"incremental.name={classifier.name} needs the images of {run.name}: {error}"
        ) from None
    if inputs.options.on_validation:
        images = replace(images, test_images=images.train_images, test_sizes=images.train_sizes)

    def on_estimate(seconds: float) -> None:
        device = model.hardware.device
        tell(f"expected time: about {duration(seconds)} to train {classifier.name} on {device}")

    return ImageLearner(model, classifier, inputs.features, images, Callbacks(on_estimate))
