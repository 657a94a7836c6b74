"""The measures of CLOM's sections 2.3 and 3.1, on the base classes' training features."""

from dataclasses import dataclass

import numpy as np

from fscil_tui.classifiers.interface import Floats, class_means, l2_normalise
from fscil_tui.data.protocol import BASE, Ints
from fscil_tui.store.features import FeatureSet


@dataclass(frozen=True)
class Diagnostics:
    l1_norm: float
    mean_top_activation: float
    transferability: float
    mean_class_relation: float
    cka: float | None


def diagnose(features: FeatureSet, first_layer: Floats, top: int) -> dict[str, Diagnostics]:
    """For each part of the features. `first_layer` has a row for each base sample."""
    base = features.train_sessions == BASE
    parts = features.model.split(features.train_features[base])
    labels = features.train_labels[base]
    return {name: _diagnose(part, labels, first_layer, top) for name, part in parts.items()}


def _diagnose(raw: Floats, labels: Ints, first_layer: Floats, top: int) -> Diagnostics:
    normalised, weights = l2_normalise(raw), l2_normalise(class_means(raw, labels))
    top = min(top, raw.shape[1])
    important = np.zeros_like(weights)
    np.put_along_axis(important, np.argsort(-weights, axis=1)[:, :top], 1 / top, axis=1)
    # For each sample and class, the mean activation on that class's most important channels.
    activations = normalised @ important.T
    own = labels[:, None] == np.arange(len(weights))
    return Diagnostics(
        l1_norm=float(np.abs(normalised).sum(axis=1).mean()),
        mean_top_activation=float(activations[own].mean()),
        transferability=float(activations[~own].mean()),
        mean_class_relation=float(pair_relations(weights).mean()),
        cka=linear_cka(first_layer, raw) if first_layer.size else None,
    )


def pair_relations(prototypes: Floats) -> Floats:
    """The cosine of every two different classes, once."""
    cosines: Floats = l2_normalise(prototypes) @ l2_normalise(prototypes).T
    return cosines[np.triu_indices(len(prototypes), k=1)]


def linear_cka(first: Floats, second: Floats) -> float | None:
    """Centred kernel alignment (Kornblith et al., 2019); None if either side is constant."""
    x, y = first - first.mean(axis=0), second - second.mean(axis=0)

    def squared_norm(a: Floats, b: Floats) -> float:
        return float(np.square(a.T @ b, dtype=np.float64).sum())

    def own_norm(a: Floats) -> float:  # the same through either Gram matrix; take the smaller
        return squared_norm(a, a) if len(a) > a.shape[1] else squared_norm(a.T, a.T)

    scale = float(np.sqrt(own_norm(x) * own_norm(y)))
    return squared_norm(x, y) / scale if scale else None
