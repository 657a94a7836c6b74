"""Checking that base training left a pre-trained backbone better than it found it.

Both accuracies are on the same base training images, so no test image is read.
"""

from typing import TYPE_CHECKING

import numpy as np

from fscil_tui.classifiers import Classifier
from fscil_tui.classifiers.class_mean import ClassMean
from fscil_tui.classifiers.interface import Floats, TrainedModel
from fscil_tui.classifiers.on_images import ImageClassifier
from fscil_tui.data.benchmark import Benchmark
from fscil_tui.data.protocol import BASE, Ints, limit_per_class
from fscil_tui.errors import InputError, RunError
from fscil_tui.evaluation.scoring import score_features
from fscil_tui.recipe.schema import Recipe
from fscil_tui.store.features import FeatureSet
from fscil_tui.store.run import Run

if TYPE_CHECKING:
    from fscil_tui.training.encoder import Encoder

IMAGES_PER_CLASS = 20
CLASS_MEANS = ClassMean(name="class_mean")


def measure(run: Run, encoder: "Encoder", benchmark: Benchmark) -> None:
    """Record the accuracy of class means on the starting weights, which the model still holds."""
    record = run.provenance()
    if encoder.recipe.backbone.pretrained and record.starting_accuracy is None:
        rows = _sampled_base_rows(benchmark.train_labels, benchmark.train_sessions)
        features = encoder.backbone_features(benchmark.training_rows(rows))
        untrained = TrainedModel({"backbone": features.shape[1]}, {})
        record.starting_accuracy = _accuracy(
            CLASS_MEANS, untrained, features, benchmark.train_labels[rows], benchmark.class_names
        )
        record.write(run.provenance_file)


def compare(run: Run, recipe: Recipe, features: FeatureSet) -> None:
    """Add a warning to the run's results if the trained model is worse than it began."""
    record = run.provenance()
    if (before := record.starting_accuracy) is None:
        return
    classifier = recipe.incremental
    if isinstance(classifier, ImageClassifier):
        classifier = CLASS_MEANS
    rows = _sampled_base_rows(features.train_labels, features.train_sessions)
    images, labels = features.train_features[rows], features.train_labels[rows]
    try:
        after = _accuracy(classifier, features.model, images, labels, features.class_names)
    except (InputError, RunError):
        return  # the sessions will say so, once the features are safe
    if after < before:
        warning = (
            f"BASE TRAINING MADE THE MODEL WORSE: on base training images, {classifier.name} "
            f"scores {after:.1f}%, and class means on the untrained weights {before:.1f}%. Train "
            "longer, or change train.lr or the method's settings"
        )
        record.add_warnings([warning])
        record.write(run.provenance_file)


def _sampled_base_rows(labels: Ints, sessions: Ints) -> Ints:
    return np.flatnonzero(limit_per_class(labels, sessions, BASE, IMAGES_PER_CLASS) == BASE)


def _accuracy(
    classifier: Classifier, model: TrainedModel, features: Floats, labels: Ints, names: list[str]
) -> float:
    """Return the base session's accuracy, with its training images as the test images too."""
    places = np.arange(len(labels))
    both = FeatureSet(
        class_names=names[: labels.max() + 1],
        model=model,
        standard_shots=True,
        train_features=features,
        train_labels=labels,
        train_sessions=np.full_like(labels, BASE),
        train_ids=places,
        test_features=features,
        test_labels=labels,
        test_ids=places,
        train_first_layer=features[:, :0],
    )
    return score_features(both, classifier).scores.accuracy[0]
