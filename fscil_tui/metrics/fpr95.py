"""The open-set FPR95: how many unknown images pass a threshold that keeps 95% of known ones."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fscil_tui.metrics import Metric


class Fpr95(Metric):
    """The false-positive rate at the highest threshold that 95% of the known images reach."""

    words = "false-positive rate at 95% of the known images"
    lower_is_better = True
    open_set = True

    def measure(
        self, scores: NDArray[Any], labels: NDArray[Any], classes: list[int]
    ) -> float | None:
        best, is_known = scores.max(axis=1), labels < classes[-1]
        known, unknown = np.sort(best[is_known]), best[~is_known]
        return float(100 * np.mean(unknown >= known[len(known) // 20])) if len(unknown) else None
