"""The open-set AUROC: how well the best score tells known classes from those still to come."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fscil_tui.metrics import Metric


class Auroc(Metric):
    """The chance that a known image's best score is above an unknown one's. Ties count half."""

    words = "open-set AUROC"
    open_set = True

    def measure(
        self, scores: NDArray[Any], labels: NDArray[Any], classes: list[int]
    ) -> float | None:
        best, is_known = scores.max(axis=1), labels < classes[-1]
        known, unknown = best[is_known], np.sort(best[~is_known])
        if not len(unknown):
            return None
        below = np.searchsorted(unknown, known, "left") + np.searchsorted(unknown, known, "right")
        return float(50 * below.mean() / len(unknown))
