"""Which images each session may see, and which it is tested on."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fscil_tui.data.protocol import BASE, SPARE, Ints
from fscil_tui.data.protocol.draws import Draw
from fscil_tui.errors import InputError
from fscil_tui.sessions.independence import label_free_order
from fscil_tui.store.features import FeatureSet


@dataclass(frozen=True)
class Session:
    """All that a learner is told of one session. It holds nothing about the test images."""

    number: int  # 0 for the base session
    class_names: list[str]  # the classes so far, by label; labels count classes as they arrive
    rows: Ints  # the training images that the learner may see, as rows of the run's features
    labels: Ints  # a label for each of those rows

    @property
    def classes(self) -> int:
        return len(self.class_names)


class Protocol:
    """The sessions of one draw of shots, with their test labels. A learner never gets this."""

    def __init__(self, features: FeatureSet, draw: Draw | None = None) -> None:
        """Lay out the sessions of `draw`, or the run's own sessions if there is none."""
        self.features, self.draw = features, draw or features.pools().own()
        self.class_names = [features.class_names[label] for label in self.draw.places.argsort()]
        self.test_labels: Ints = self.draw.places[features.test_labels]

    def base_only(self) -> "Protocol":
        return Protocol(self.features, self.draw.base_only())

    @cached_property
    def sessions(self) -> list[Session]:
        base_rows = np.flatnonzero(self.features.train_sessions == BASE)
        return [self._session(BASE, base_rows), *self.novel_sessions()]

    def novel_sessions(self) -> list[Session]:
        return [self._session(number, rows) for number, rows in enumerate(self.draw.shots, 1)]

    def all_shots(self) -> Session:
        """Return all novel sessions merged into one."""
        return self._session(len(self.draw.shots), np.concatenate(self.draw.shots))

    def test_rows(self, session: Session) -> Ints:
        """Return the test images of the classes so far, in an order that hides their labels."""
        order = label_free_order(len(self.test_labels))
        return order[self.test_labels[order] < session.classes]

    def identity(self) -> bytes:
        """Encode the ids of the shots, and the order and the grouping of the classes."""
        draw = self.draw
        shots = np.sort(self.features.train_ids[np.concatenate(draw.shots)])
        return np.concatenate([shots, draw.places, draw.ways]).tobytes()

    @property
    def tests_last_session(self) -> bool:
        """Whether a class of the last session has test images. Only `teach` can leave none."""
        return bool(self.test_labels.max() >= self.sessions[-1].labels.min())

    def _session(self, number: int, rows: Ints) -> Session:
        labels = self.draw.places[self.features.train_labels[rows]]
        return Session(number, self.class_names[: labels.max() + 1], rows, labels)


def unlabelled_rows(features: FeatureSet, session: Session, count: int) -> Ints:
    """Draw `count` images besides the shots from each of the session's classes, shuffled."""
    random = np.random.default_rng(np.sort(features.train_ids[session.rows]).tolist())
    is_spare = features.train_sessions >= SPARE
    is_spare[session.rows] = False
    chosen = []
    for label in np.unique(features.train_labels[session.rows]):
        rows = np.flatnonzero(is_spare & (features.train_labels == label))
        if len(rows) < count:
            raise InputError(
                f"incremental.unlabelled is {count}, and {features.class_names[label]} has only "
                f"{len(rows)} spare images. A run caches more with a larger data.spare_images"
            )
        chosen.append(random.permutation(rows[features.train_ids[rows].argsort()])[:count])
    return random.permutation(np.concatenate(chosen))
