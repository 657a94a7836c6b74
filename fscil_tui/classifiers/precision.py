"""Choosing between float32 and float64 for features.

Features far from the origin all point nearly the same way. Their cosines then differ only past the
seventh digit, where float32 ends. Other features stay in float32, which is twice as fast.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fscil_tui.errors import InputError

# Spreads of directions, in radians. Those of a trained network's features are some tenths.
LEAST_SPREAD_IN_FLOAT32 = 0.05
LEAST_SPREAD_IN_FLOAT64 = 1e-6
SAMPLED_ROWS = 256


def sampled_rows(features: NDArray[Any]) -> NDArray[Any]:
    return features[:: max(1, len(features) // SAMPLED_ROWS)]


def spread_of_directions(features: NDArray[Any]) -> float:
    """Return the RMS distance of a sample of the L2-normalised rows from their mean."""
    rows = sampled_rows(features).astype(np.float64)
    rows /= np.linalg.norm(rows, axis=1, keepdims=True).clip(min=1e-300)
    rows -= rows[0].copy()  # so that equal rows give exactly 0
    return float(np.sqrt(rows.var(axis=0).sum()))


def needs_float64(features: NDArray[Any]) -> bool:
    return spread_of_directions(features) < LEAST_SPREAD_IN_FLOAT32


def in_enough_precision(features: NDArray[Any], name: str) -> NDArray[Any]:
    """Cast imported N x D features to float32, or to float64 if float32 would blur them."""
    rounded = np.ascontiguousarray(features, dtype=np.float32)
    rows = sampled_rows(features).astype(np.float64)
    if 0 < spread_of_directions(rows) < LEAST_SPREAD_IN_FLOAT64:
        raise InputError(
            f"{name} lie so far from the origin that even float64 cannot tell their directions "
            "apart; subtract the base session's mean from all features"
        )
    # Column by column, since one part of the features may be far out and the others not.
    rounding = np.abs(rows - rows.astype(np.float32)).max(axis=0)
    spread = np.ptp(rows, axis=0)
    blurred = (spread > 0) & (rounding > 1e-5 * spread)
    return np.ascontiguousarray(features, dtype=np.float64) if blurred.any() else rounded
