"""Sessions on cached features, for every classifier that leaves the backbone as it is."""

from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager, nullcontext
from copy import copy, deepcopy
from dataclasses import replace
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from fscil_tui.classifiers.interface import (
    Classifier,
    ClassWiseLearner,
    EmbeddingLearner,
    Floats,
    Learner,
    RestorableLearner,
    blocks,
)
from fscil_tui.data.protocol import Ints, class_rows
from fscil_tui.errors import InputError
from fscil_tui.sessions.kept_bytes import kept_bytes
from fscil_tui.sessions.loop import SaveLearner, SessionLearner
from fscil_tui.sessions.protocol import Session, unlabelled_rows
from fscil_tui.store import FORMAT, NewerFormatError, check_format
from fscil_tui.store.features import FeatureSet
from fscil_tui.store.npz_file import Arrays, read_npz, write_npz
from fscil_tui.store.records import Result
from fscil_tui.store.run import Run
from fscil_tui.threads import map_blocks

THREAD_ROWS = 1024  # the test images that one thread takes at a time
MOST_EMBEDDED_BYTES = 2**30


class FeatureLearner(SessionLearner):
    """An adapter that gives a classifier's `Learner` its chosen parts of the cached features."""

    def __init__(self, features: FeatureSet, classifier: Classifier) -> None:
        super().__init__(classifier)
        self.features = _only_parts(features, classifier.parts)
        self.learner = _build(self.features, classifier)
        self.check_room(len(features.class_names))
        # Caches for all test images. They are replaced, never changed, so branches can share them.
        self._embedded: Floats | None = None
        self._class_scores = np.empty((0, len(features.test_labels)), np.float32)

    @property
    def shortcuts(self) -> bool:
        return (learner := self._restorable()) is not None and learner.shortcuts

    def check_room(self, classes: int, hint: str = "") -> None:
        if (most := self.learner.most_classes()) is not None and classes > most:
            hint = hint or "Use incremental.name=class_mean, which takes any number"
            raise InputError(f"{self.classifier.too_many_classes(most, classes)}. {hint}")

    def learn(self, session: Session) -> Iterable[None]:
        self.learner.set_class_names(list(session.class_names))
        self.learner.learn(self.features.train_features[session.rows], session.labels)
        if session.number and (count := self.classifier.unlabelled):
            rows = unlabelled_rows(self.features, session, count)
            self.learner.learn_unlabelled(self.features.train_features[rows])
        self.sessions.append(session)
        return ()

    def prepare_scores(self) -> None:
        self.learner.prepare_scores()

    def prepare_draws(self) -> None:
        self.learner.prepare_draws()

    def compute_as(self, result: Result) -> None:
        super().compute_as(result)
        if learner := self._restorable():
            learner.shortcuts = result.shortcuts

    def scores(self, test_rows: Ints) -> Floats:
        """Score the test images, embedding each and scoring each prototype once if possible."""
        learner, tests = self.learner, self.features.test_features
        if not (isinstance(learner, EmbeddingLearner) and self._may_keep_embedded()):
            return learner.scores(tests[test_rows])
        if self._embedded is None:
            self._embedded = embedded(learner, tests, np.arange(len(tests)))
        if not isinstance(learner, ClassWiseLearner):
            return learner.score_embedded(self._embedded)[test_rows]
        if new := learner.classes[len(self._class_scores) :]:
            scores = prototype_scores(learner, new, self._embedded)
            self._class_scores = np.vstack([self._class_scores, scores])
        return self._class_scores.take(test_rows, axis=1).T

    def rankings(self, test_rows: Ints) -> Floats:
        if learner := self._restorable():
            return learner.rankings(self.features.test_features[test_rows])
        return self.scores(test_rows)

    def prototypes(self, sessions: list[Session]) -> Floats:
        classes = (each.rows[rows] for each in sessions for rows in class_rows(each.labels))
        means = [self.features.train_features[rows].mean(0, dtype=np.float64) for rows in classes]
        return self.learner.embed(np.array(means, dtype=np.float32))

    def kept_bytes(self) -> int:
        return kept_bytes(self.learner)

    def branched(self) -> AbstractContextManager[Self]:
        branch = copy(self)
        branch.learner, branch.sessions = deepcopy(self.learner), list(self.sessions)
        return nullcontext(branch)

    def saver(self) -> SaveLearner | None:
        if not (learner := self._restorable()):
            return None
        facts = {"format": np.array(FORMAT), "sessions": np.array(len(self.sessions))}
        return partial(_write_state, facts | learner.learned_state())

    def restore(self, run: Run, number: int, sessions: list[Session]) -> bool:
        """Load the saved learner. A damaged file counts as none, as features can rebuild it."""
        if not (learner := self._restorable()):
            return False
        try:
            state = read_npz(path := run.learner_file(number))
            check_format(int(state["format"]), path)
        except NewerFormatError:
            raise
        except (InputError, KeyError, TypeError, ValueError):
            return False
        learner.restore_state(state)
        self.sessions = list(sessions)
        return True

    def _restorable(self) -> RestorableLearner | None:
        learner = self.learner
        return learner if _is_built_in(learner) and isinstance(learner, RestorableLearner) else None

    def _may_keep_embedded(self) -> bool:
        if self._embedded is not None:
            return True
        if not _is_built_in(self.learner):
            return False
        tests = self.features.test_features
        return len(tests) * self.learner.embed(tests[[0]]).nbytes <= MOST_EMBEDDED_BYTES


def embedded(learner: Learner, features: Floats, rows: Ints) -> Floats:
    first = learner.embed(features[rows[:1]])
    whole = np.empty((len(rows), first.shape[1]), first.dtype)

    def fill(block: slice) -> None:
        whole[block] = learner.embed(features[rows[block]])

    map_blocks(fill, blocks(len(rows), THREAD_ROWS))
    return whole


def prototype_scores(
    learner: ClassWiseLearner[Any], prototypes: Sequence[Any], images: Floats
) -> Floats:
    """Return the C x N scores of these prototypes for N embedded images."""
    scores = np.empty((len(prototypes), len(images)), images.dtype)

    def fill(block: slice) -> None:
        scores[:, block] = learner.score_prototypes(prototypes, images[block])

    map_blocks(fill, blocks(len(images), THREAD_ROWS))
    return scores


def part_columns(parts: dict[str, int], wanted: list[str] | None) -> NDArray[np.bool_]:
    """Return a mask of the features' columns in the `wanted` parts. None means all parts."""
    return np.repeat([wanted is None or name in wanted for name in parts], list(parts.values()))


def _is_built_in(learner: Learner) -> bool:
    """Whether the learner's own class is ours. A plug-in's subclass may do more than its parent."""
    return type(learner).__module__.startswith("fscil_tui.")


def _write_state(state: Arrays, run: Run, number: int) -> None:
    write_npz(run.learner_file(number), state)


def _only_parts(features: FeatureSet, wanted: list[str] | None) -> FeatureSet:
    if wanted is None:
        return features
    parts = features.model.parts
    columns = part_columns(parts, wanted)
    return replace(
        features,
        model=replace(features.model, parts={n: w for n, w in parts.items() if n in wanted}),
        train_features=np.asarray(features.train_features).compress(columns, axis=1),
        test_features=np.asarray(features.test_features).compress(columns, axis=1),
    )


def _build(features: FeatureSet, classifier: Classifier) -> Learner:
    if classifier.needs_method is None:
        return classifier.build(features.model)
    try:  # imported features may come with any head, or with none
        learner = classifier.build(features.model)
        learner.embed(features.test_features[[0]])
    except (KeyError, ValueError, RuntimeError) as error:
        raise InputError(
            f"incremental.name={classifier.name} cannot use the head beside these features "
            f"({type(error).__name__}: {error}); use incremental.name=class_mean"
        ) from None
    return learner
