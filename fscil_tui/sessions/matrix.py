"""Metrics derived from the accuracy matrix. docs/metrics.md defines each of them.

A matrix is S x S, or draws x S x S. A[k, j] is the accuracy on session j's classes after session
k. It is NaN above the diagonal, and for a session without test images. Each function gives a
value for each session, which is NaN where there is none.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

Percents = NDArray[np.float64]


def forgetting(matrix: Percents) -> Percents:
    """Return the mean over j < k of max_{l < k} A[l, j] - A[k, j] (Chaudhry et al., ECCV 2018)."""
    best = np.fmax.accumulate(matrix, axis=-2)
    return _mean_over_earlier(np.roll(best, 1, axis=-2) - matrix)


def backward_transfer(matrix: Percents) -> Percents:
    """Return the mean over j < k of A[k, j] - A[j, j] (Lopez-Paz and Ranzato, NeurIPS 2017)."""
    return _mean_over_earlier(matrix - np.diagonal(matrix, axis1=-2, axis2=-1)[..., None, :])


def generalised_accuracy(matrix: Percents, classes: Sequence[int]) -> Percents:
    """Return gAcc (Tang et al., ECCV 2024) as their code does. `classes` counts those so far.

    Each base class weighs alpha, and each novel one 1. The weighted accuracy is integrated over
    alpha from 0 to 1, by round(base classes / way) trapezoids.
    Without novel classes it is the base accuracy, where their code counts 0 / 0 as 0.
    """
    sizes = np.diff([0, *classes])
    alphas = np.linspace(0, 1, 1 + max(1, round(sizes[0] / sizes[min(1, len(sizes) - 1)])))
    weights = np.where(np.isnan(matrix), 0, sizes)
    right = weights * np.nan_to_num(matrix)
    total, count = (
        alphas * each[..., :1] + each[..., 1:].sum(axis=-1, keepdims=True)
        for each in (right, weights)
    )
    base = np.broadcast_to(matrix[..., :1], total.shape).copy()
    weighted = np.divide(total, count, out=base, where=count > 0)
    return np.asarray(np.trapezoid(weighted, alphas))


def _mean_over_earlier(changes: Percents) -> Percents:
    known = np.tri(changes.shape[-1], k=-1, dtype=bool) & ~np.isnan(changes)
    total, count = np.where(known, changes, 0).sum(axis=-1), known.sum(axis=-1)
    return np.where(count > 0, total / count.clip(min=1), np.nan)
