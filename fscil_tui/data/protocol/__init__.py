"""The protocol as one array: for each training image, the session that may see it."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from fscil_tui.errors import InputError
from fscil_tui.wording import counted, first_few

Ints = NDArray[np.int64]
Counts = int | list[int]  # the same in every session, or one for each

BASE = 0
SPARE = -1  # an image of a novel class that is not one of its shots
UNUSED = -2  # left out by the recipe

USUAL_WAY = USUAL_SHOT = 5

CLASSES_NAMED = 12  # in a session's line of text
SESSIONS_NAMED = 12

RESTORE_LISTS = "Restore the list, or rename its folder to have the standard lists downloaded"


@dataclass(frozen=True)
class Layout:
    base_classes: int
    way: int
    shot: int
    classes: int

    @property
    def novel_sessions(self) -> int:
        return len(range(self.base_classes, self.classes, self.way))

    def classes_of(self, session: int) -> range:
        """Return a session's labels. The last session may have fewer than `way`."""
        end = self.base_classes + session * self.way
        return range(0 if session == BASE else end - self.way, min(end, self.classes))


def class_rows(labels: Ints) -> list[Ints]:
    """Return the rows of each label present, in ascending order."""
    if len(labels) == 0:
        return []
    order = np.argsort(labels, kind="stable")
    ranked = labels[order]
    starts = (np.flatnonzero(ranked[1:] != ranked[:-1]) + 1).tolist()
    return [order[start:end] for start, end in pairwise([0, *starts, len(order)])]


def schedule(classes: int, base_classes: int, way: Counts, shot: Counts) -> tuple[Ints, Ints]:
    """Return each class's session of arrival and its number of shots. Base classes have 0 of both.

    With one way for all sessions, the last takes the classes that are left.
    """
    novel = classes - base_classes
    ways = way if isinstance(way, list) else [min(way, novel - n) for n in range(0, novel, way)]
    shots = shot if isinstance(shot, list) else [shot] * len(ways)
    if sum(ways) != novel:
        raise InputError(f"data.way adds up to {sum(ways)}, but {novel} classes are novel")
    if len(shots) != len(ways):
        raise InputError(
            f"data.shot lists {counted(len(shots), 'session')}, but there are {len(ways)}"
        )
    sizes = [base_classes, *ways]
    return np.repeat(np.arange(len(sizes)), sizes), np.repeat([0, *shots], sizes)


def draw_shots(labels: Ints, arrivals: Ints, shots: Ints, seed: int) -> Ints:
    """Return each image's session, drawing the novel classes' shots as a `schedule` says."""
    random = np.random.default_rng(seed)
    sessions = np.where(arrivals[labels] == BASE, BASE, SPARE)
    for label in np.flatnonzero(arrivals):
        rows = np.flatnonzero(labels == label)
        sessions[random.choice(rows, shots[label], replace=False)] = arrivals[label]
    return sessions


def draw_sessions(labels: Ints, layout: Layout, seed: int) -> Ints:
    planned = schedule(layout.classes, layout.base_classes, layout.way, layout.shot)
    return draw_shots(labels, *planned, seed)


def redraw_shots(labels: Ints, sessions: Ints, seed: int) -> Ints:
    """Draw other shots, as many for each class and in the same sessions."""
    random = np.random.default_rng(seed)
    redrawn = sessions.copy()
    for label in np.unique(labels[sessions > BASE]):
        rows = np.flatnonzero(labels == label)
        redrawn[rows] = random.permutation(sessions[rows])
    return redrawn


def limit_per_class(labels: Ints, sessions: Ints, role: int, limit: int | None) -> Ints:
    """Keep each class's first `limit` images of a role, BASE or SPARE, and mark the rest UNUSED."""
    if limit is None:
        return sessions
    limited = sessions.copy()
    for label in np.unique(labels[sessions == role]):
        limited[np.flatnonzero((labels == label) & (sessions == role))[limit:]] = UNUSED
    return limited


def sessions_from_lists(
    labels: Ints, lists: Sequence[tuple[str, Ints]], layout: Layout, class_names: Sequence[str]
) -> Ints:
    """Return each image's session from (file name, rows) pairs, the base session's first."""
    sessions = np.where(labels < layout.base_classes, UNUSED, SPARE)
    for session, (file, rows) in enumerate(lists):
        expected = layout.classes_of(session)
        counts = np.bincount(labels[rows], minlength=len(class_names))
        for label, count in enumerate(counts):
            if label not in expected:
                wanted = "none" if count else None
            elif session == BASE:
                wanted = None if count else "at least one"
            else:
                wanted = None if count == layout.shot else str(layout.shot)
            if wanted:
                raise InputError(
                    f"{file}: lists {count} images of class {label} ({class_names[label]}), but "
                    f"this session takes {wanted}. {RESTORE_LISTS}"
                )
        sessions[rows] = session
    return sessions


def sessions_text(class_names: Sequence[str], labels: Ints, sessions: Ints) -> str:
    """Describe each session in a line, such as `session 1 (2 classes, 10 images): six, seven`."""
    count, lines = int(sessions.max()) + 1, []
    for session in range(min(count, SESSIONS_NAMED)):
        shown = labels[sessions == session]
        names = [class_names[label] for label in np.unique(shown)]
        title = "base session" if session == BASE else f"session {session}"
        classes, images = counted(len(names), "class"), counted(len(shown), "image")
        lines.append(f"{title} ({classes}, {images}): {first_few(names, CLASSES_NAMED)}")
    if count > SESSIONS_NAMED:
        lines.append(f"and {count - SESSIONS_NAMED:,} more; `fscil data show` lists them all")
    return "\n".join(lines)
