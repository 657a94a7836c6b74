"""A stored result as something to predict with or to teach."""

import logging
from contextlib import suppress
from dataclasses import dataclass, replace

from fscil_tui.classifiers.interface import Classifier, Learner
from fscil_tui.data.protocol import BASE
from fscil_tui.errors import InputError
from fscil_tui.evaluation.recipes import recipe_with
from fscil_tui.recipe.identity import classifier_code
from fscil_tui.recipe.schema import Recipe
from fscil_tui.sessions.on_features import FeatureLearner
from fscil_tui.sessions.protocol import Protocol, Session
from fscil_tui.store.features import FeatureSet
from fscil_tui.store.records import Result, RunInfo
from fscil_tui.store.run import Run
from fscil_tui.store.run_features import stored_features
from fscil_tui.store.store import Store

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class StoredResult:
    """One result of a run that has a backbone, with its classifier and the classes it knows."""

    store: Store
    run: Run
    info: RunInfo
    number: int
    result: Result
    recipe: Recipe  # with the result's classifier; no other plug-in is loaded
    cached: FeatureSet  # all that the run holds
    features: FeatureSet  # of the classes that the result knows

    @classmethod
    def find(cls, store: Store, reference: str) -> "StoredResult":
        """Load the result that RUN or RUN@N names."""
        run, number = store.find_finished(reference)
        info, result = run.info(), run.result(number)
        if info.imported:
            raise InputError(
                f"{run.name} holds imported features, and has no backbone to read images with"
            )
        recipe = recipe_with(run, result.incremental).resolved
        assert isinstance(recipe, Recipe)
        if result.classifier_code not in (None, classifier_code(recipe.incremental)):
            name = recipe.incremental.name
            logger.warning("the code of %s has changed since %s was scored", name, reference)
        if not result.on_own_protocol:
            logger.warning(
                "%s was scored on other shots; its classifier now takes the run's own", reference
            )
        cached = features = stored_features(run)
        if result.base_only and not info.parent:
            features = _base_classes_only(cached)
        return cls(store, run, info, number, result, recipe, cached, features)

    @property
    def classifier(self) -> Classifier:
        return self.recipe.incremental

    @property
    def class_names(self) -> list[str]:
        return self.features.class_names

    @property
    def sessions(self) -> list[Session]:
        return Protocol(self.features).sessions

    def learner(self) -> Learner:
        """Return the classifier on features after all sessions, restored if it was saved."""
        learner, sessions = FeatureLearner(self.features, self.classifier), self.sessions
        learner.compute_as(self.result)
        if not learner.restore(self.run, self.number, sessions):
            for session in sessions:
                learner.learn(session)
            with suppress(OSError):  # the store may be read-only
                if save := learner.saver():
                    save(self.run, self.number)
        return learner.learner


def _base_classes_only(features: FeatureSet) -> FeatureSet:
    base = features.train_sessions == BASE
    classes = features.train_labels[base].max() + 1
    kept = features.with_rows(base, features.test_labels < classes)
    return replace(kept, class_names=features.class_names[:classes])
