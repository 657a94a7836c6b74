"""Finding the same image in two sets, by its features alone."""

import numpy as np

from fscil_tui.classifiers.interface import Floats
from fscil_tui.data.protocol import Ints, class_rows

NO_TWIN = -1
LARGEST_DISTANCE = 1e-4  # as a share of the features' length; another batch may round otherwise


def twins(features: Floats, labels: Ints, others: Floats, other_labels: Ints) -> Ints:
    """For each row, the row of `others` that is the same image in the same class."""
    found = np.full(len(labels), NO_TWIN)
    for rows in class_rows(labels):
        if not len(candidates := np.flatnonzero(other_labels == labels[rows[0]])):
            continue
        ours, theirs = features[rows].astype(np.float64), others[candidates].astype(np.float64)
        nearest = (np.vecdot(theirs, theirs) - 2 * ours @ theirs.T).argmin(axis=1)
        distances = np.linalg.norm(ours - theirs[nearest], axis=1)
        is_same = distances <= LARGEST_DISTANCE * np.linalg.norm(ours, axis=1)
        found[rows[is_same]] = candidates[nearest[is_same]]
    return found
