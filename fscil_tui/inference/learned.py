"""A result as something to use: its classes, its classifier, and what that has learned."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from fscil_tui.classifiers.interface import Classifier, Learner
from fscil_tui.data.protocol import BASE
from fscil_tui.errors import InputError
from fscil_tui.evaluation.recipes import recipe_with
from fscil_tui.evaluation.sessions import taught_learner
from fscil_tui.recipe.identity import classifier_code
from fscil_tui.recipe.layers import Layer
from fscil_tui.recipe.schema import Recipe
from fscil_tui.recipe.stored import stored_layer, with_classifier
from fscil_tui.store.features import FeatureSet, stored_features
from fscil_tui.store.learner_state import LearnerState
from fscil_tui.store.records import Result, RunInfo
from fscil_tui.store.run import Run
from fscil_tui.store.store import Store

Warn = Callable[[str], None]


@dataclass(frozen=True)
class Learned:
    store: Store
    run: Run
    info: RunInfo
    number: int
    result: Result
    recipe: Recipe  # with the result's classifier; no other plug-in is loaded
    cached: FeatureSet  # all that the run holds
    features: FeatureSet  # of the classes that the result knows

    @classmethod
    def find(cls, store: Store, reference: str, warn: Warn) -> "Learned":
        """`reference` is RUN or RUN@N."""
        run, number = store.find_finished(reference)
        info, result = run.info(), run.result(number)
        if info.imported:
            raise InputError(
                f"{run.name} holds imported features, and has no backbone to read images with"
            )
        recipe = recipe_with(run, result.incremental).resolved
        assert isinstance(recipe, Recipe)
        if result.classifier_code not in (None, classifier_code(recipe.incremental)):
            warn(f"the code of {recipe.incremental.name} has changed since {reference} was scored")
        if not result.on_own_protocol:
            warn(f"{reference} was scored on other shots; its classifier now takes the run's own")
        cached = features = stored_features(run)
        if result.base_only and not info.parent:
            features = _base_session(cached)
        return cls(store, run, info, number, result, recipe, cached, features)

    @property
    def classifier(self) -> Classifier:
        return self.recipe.incremental

    @property
    def class_names(self) -> list[str]:
        return self.features.class_names

    @property
    def sessions(self) -> int:
        """The base one included."""
        return int(self.features.train_sessions.max()) + 1

    def recipe_layer(self) -> Layer:
        return with_classifier(stored_layer(self.run.recipe_file), self.result.incremental)

    def state(self) -> LearnerState | None:
        return LearnerState.read(self.run.learner_file(self.number))

    def learner(self) -> Learner:
        """If its sessions have to train again, as for a run of version 0.1.0, they do so once."""
        features, kept = self.features, self.state()
        learner = taught_learner(features, self.classifier, features.pools().own(), kept)
        if kept is None and (state := LearnerState.of(learner, self.sessions)):
            with suppress(OSError):  # the store may be read-only
                state.write(self.run.learner_file(self.number))
        return learner


def _base_session(features: FeatureSet) -> FeatureSet:
    base = features.train_sessions == BASE
    classes = len(np.unique(features.train_labels[base]))
    kept = features.with_rows(base, features.test_labels < classes)
    return replace(kept, class_names=features.class_names[:classes])
