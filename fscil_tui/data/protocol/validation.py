"""A protocol for choosing settings, made from the base session's training images alone."""

from dataclasses import dataclass

import numpy as np

from fscil_tui.data.protocol import BASE, UNUSED, USUAL_SHOT, USUAL_WAY, Ints, Layout, draw_sessions
from fscil_tui.errors import InputError

TEST_SHARE = 0.2


@dataclass(frozen=True)
class ValidationSplit:
    classes: int  # the real protocol's base classes; the last ones are held out as novel
    train_sessions: Ints  # for every training image; UNUSED unless it is trained on here
    test_rows: Ints  # the training images that are held out as test images


def validation_split(labels: Ints, sessions: Ints, novel_classes: int) -> ValidationSplit:
    """Hold out base classes and images. Sessions copy the first real one's way and shot, if any."""
    classes = len(np.unique(labels[sessions == BASE]))
    first_shots = labels[sessions == BASE + 1]
    way, shot = USUAL_WAY, USUAL_SHOT
    if len(first_shots):
        way = len(np.unique(first_shots))
        shot = len(first_shots) // way
    if not 1 <= novel_classes <= classes - 2:
        raise InputError(
            f"{novel_classes} of the {classes} base classes cannot be held out: at least one must "
            "be, and at least two must stay"
        )
    random, held = np.random.default_rng(0), []
    for label in range(classes):
        rows = np.flatnonzero((labels == label) & (sessions == BASE))
        if len(rows) <= shot:
            raise InputError(
                f"validation needs more than {shot} training images of each base class, and "
                f"class {label} has {len(rows)}"
            )
        count = min(max(1, round(TEST_SHARE * len(rows))), len(rows) - shot)
        held.append(random.choice(rows, count, replace=False))
    test_rows = np.sort(np.concatenate(held))
    kept = np.setdiff1d(np.flatnonzero(sessions == BASE), test_rows)
    validation_sessions = np.full_like(sessions, UNUSED)
    layout = Layout(classes - novel_classes, way, shot, classes)
    validation_sessions[kept] = draw_sessions(labels[kept], layout, seed=0)
    return ValidationSplit(classes, validation_sessions, test_rows)
