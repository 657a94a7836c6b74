"""`fscil analyze`: the measures of CLOM's sections 2.3 and 3.1, from the store alone."""

from dataclasses import dataclass

import numpy as np

from fscil_tui.classifiers.interface import Floats, class_means, l2_normalise
from fscil_tui.data.protocol import BASE, Ints
from fscil_tui.errors import InputError
from fscil_tui.report.results.by_class import Relation, strongest_relations
from fscil_tui.store.features import FeatureSet
from fscil_tui.store.run_features import stored_features
from fscil_tui.store.store import Store


@dataclass(frozen=True)
class Diagnostics:
    """Measures of the base classes' training features. docs/diagnostics.md defines them."""

    l1_norm: float
    mean_top_activation: float
    transferability: float
    mean_class_relation: float
    cka: float | None


@dataclass(frozen=True)
class Analysis:
    """A result's diagnostics and strongest class relations, as --json prints them."""

    run: str
    top_channels: int
    first_layer_of: str
    parts: dict[str, Diagnostics]
    relations: dict[str, list[Relation]]


def analyze(store: Store, reference: str, against: str | None, top: int, pairs: int) -> Analysis:
    run, number = store.find_finished(reference)
    other = store.find_finished(against)[0] if against else run
    features = stored_features(run)
    simple = features if other == run else stored_features(other)
    base = [each.train_ids[each.train_sessions == BASE].tolist() for each in (features, simple)]
    if base[0] != base[1] or features.class_names != simple.class_names:
        raise InputError(f"{other.name} was trained on other base images than {run.name}")
    first_layer = simple.train_first_layer[simple.train_sessions == BASE]
    relations = strongest_relations(run.details(number), pairs)
    return Analysis(run.name, top, other.name, diagnose(features, first_layer, top), relations)


def diagnose(features: FeatureSet, first_layer: Floats, top: int) -> dict[str, Diagnostics]:
    """Measure each part of the features. `first_layer` has a row for each base sample."""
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
    """Return the cosine between the prototypes of each pair of different classes, once."""
    cosines: Floats = l2_normalise(prototypes) @ l2_normalise(prototypes).T
    return cosines[np.triu_indices(len(prototypes), k=1)]


def linear_cka(first: Floats, second: Floats) -> float | None:
    """Return the centred kernel alignment (Kornblith et al., 2019), or None for a constant side."""
    x, y = first - first.mean(axis=0), second - second.mean(axis=0)

    def squared_norm(a: Floats, b: Floats) -> float:
        return float(np.square(a.T @ b, dtype=np.float64).sum())

    def own_norm(a: Floats) -> float:  # the same through either Gram matrix; take the smaller
        return squared_norm(a, a) if len(a) > a.shape[1] else squared_norm(a.T, a.T)

    scale = float(np.sqrt(own_norm(x) * own_norm(y)))
    return squared_norm(x, y) / scale if scale else None
