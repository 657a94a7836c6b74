"""Telling that a photo is of no known class, by its cosine to each class's mean feature.

No test image is read. docs/unknown-classes.md has the rule, and how it was chosen.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fscil_tui.classifiers.interface import Floats, blocks, l2_normalise
from fscil_tui.classifiers.on_images import ImageClassifier
from fscil_tui.data.protocol import BASE, Ints, class_rows
from fscil_tui.errors import InputError
from fscil_tui.inference.stored_result import StoredResult

USUAL_SHARE = 0.95


@dataclass(frozen=True)
class Thresholds:
    """The C x D class `means`, and the `least` cosine to each at which a photo counts as known."""

    means: Floats
    least: Floats

    def unknown(self, features: Floats) -> NDArray[np.bool_]:
        """Return which of N images reach no class's threshold, by their features' first part."""
        cosines = l2_normalise(features[:, : self.means.shape[1]]) @ self.means.T
        return np.asarray((cosines < self.least).all(axis=1))


def thresholds_of(stored: StoredResult, share: float | None) -> Thresholds | None:
    """Return thresholds that accept about `share` of known photos, or None if none can be set."""
    if share is not None and not (isinstance(share, int | float) and 0.5 <= share <= 0.999):
        raise InputError(
            f"--accept should be a share from 0.5 to 0.999, such as 0.9, not {share!r}"
        )
    features, found = stored.features, None
    if isinstance(stored.classifier, ImageClassifier):
        cause = "its sessions train on images, so its cached features are no longer its own"
    else:
        shown, width = features.train_sessions >= BASE, next(iter(features.model.parts.values()))
        found = thresholds(
            features.train_features[shown, :width],
            features.train_labels[shown],
            features.pools().base_classes,
            share or USUAL_SHARE,
            is_frozen=not stored.info.trains,
        )
        cause = "that needs a novel class of two or more shots"
    if found is None and share is not None:
        raise InputError(f"{stored.run.name} cannot tell unknown photos: {cause}")
    return found


def thresholds(
    features: Floats, labels: Ints, base_classes: int, share: float, *, is_frozen: bool
) -> Thresholds | None:
    """Fit the thresholds to each training image's best leave-one-out cosine to a class mean."""
    units, counts = l2_normalise(features), np.bincount(labels)
    sums = np.array([units[rows].sum(axis=0, dtype=np.float64) for rows in class_rows(labels)])
    means, is_base = l2_normalise(sums).astype(np.float32), np.arange(len(counts)) < base_classes
    # A backbone scores its own training images too high.
    usable = (counts > 1) & (is_frozen | ~is_base)
    if not (usable if is_base.all() else usable & ~is_base).any():
        return None
    best = np.zeros(len(labels), dtype=np.float32)
    for block in blocks(len(rows := np.flatnonzero(usable[labels]))):
        some, own = units[rows[block]], labels[rows[block]]
        cosines = some @ means.T
        cosines[np.arange(len(own)), own] = np.vecdot(some, l2_normalise(sums[own] - some))
        best[rows[block]] = cosines.max(axis=1)
    least = np.zeros(len(counts))
    reach = _expected_mean_cosine(sums[usable], counts[usable], counts)
    for group in (is_base, ~is_base):
        if not (samples := usable & group).any():
            samples = usable
        # Base classes that borrow the shots' threshold keep it as it is, to err towards known.
        typical = np.median(reach[samples])
        bound = _lower_bound((best / reach[labels])[samples[labels]], share)
        least[group] = bound * (reach[group] if is_frozen else np.minimum(reach[group], typical))
    return Thresholds(means, least.astype(np.float32))


def _expected_mean_cosine(sums: Floats, sizes: Ints, counts: Ints) -> Floats:
    """Estimate the cosine between a class's true mean and the mean of `counts` of its images."""
    alike = np.mean((np.vecdot(sums, sums) - sizes) / (sizes * (sizes - 1))).clip(0.01, 1)
    return np.asarray(np.sqrt(counts * alike / (1 + (counts - 1) * alike)))


def _lower_bound(values: NDArray[np.floating], share: float) -> float:
    """Return the bound that a new value reaches with chance `share`. Few are taken as Gaussian."""
    if (count := len(values)) * (1 - share) >= share:
        return float(np.quantile(values, 1 - share, method="weibull"))
    # Student's t, by its angle. Importing SciPy would take longer than a prediction.
    angles = np.linspace(-np.pi / 2, np.pi / 2, 20_001)
    mass = np.cumsum(np.cos(angles) ** (count - 2))
    quantile = np.sqrt(count - 1) * np.tan(np.interp(share, mass / mass[-1], angles))
    return float(values.mean() - quantile * values.std(ddof=1) * np.sqrt(1 + 1 / count))
