"""Evaluating a run from its stored features. `run` and `eval` both end here."""

import shlex
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

from fscil_tui.data.validation import VALIDATION
from fscil_tui.errors import InputError
from fscil_tui.evaluation.options import EvalOptions
from fscil_tui.evaluation.scoring import OnProgress, Scorer
from fscil_tui.evaluation.sessions import OnSession
from fscil_tui.recipe import yaml_text
from fscil_tui.recipe.differences import classifier_marks, departures
from fscil_tui.recipe.imported import ImportedRecipe, imported_recipe
from fscil_tui.recipe.layers import Layer, override_layer
from fscil_tui.recipe.loading import load_recipe
from fscil_tui.recipe.schema import Recipe
from fscil_tui.store.features import FeatureSet, NoFeaturesError, read_features
from fscil_tui.store.records import Result, RunInfo
from fscil_tui.store.run import Run

OWN_PROTOCOL = EvalOptions()
SEEN_ON_IMAGENET = (
    "miniImageNet is cut from ImageNet, so weights pre-trained on that have seen all of its "
    "classes, the novel ones too"
)
SEEN_IN_BASE_TRAINING = (
    "base training saw the classes that play novel and the images that play test, so this flatters "
    "them and can favour the wrong settings; train with data.hold_out to avoid that"
)


def check_overrides(overrides: Sequence[str]) -> None:
    for section in override_layer(overrides).values:
        if section != "incremental":
            raise InputError(
                f"eval cannot change {section!r}: the features are fixed. It takes incremental.* "
                "keys, such as incremental.name=class_mean, and --way, --shot and --draws"
            )


def evaluation_recipe(run: Run, overrides: Sequence[str]) -> Recipe | ImportedRecipe:
    check_overrides(overrides)
    if not run.info().imported:
        return load_recipe(run.recipe_file, overrides)
    stored = yaml_text.parse(run.recipe_file.read_bytes(), str(run.recipe_file))
    values = stored if isinstance(stored, dict) else {}
    return imported_recipe(Layer(str(run.recipe_file), values), overrides)


def evaluate(
    run: Run,
    overrides: Sequence[str] = (),
    *,
    base_only: bool = False,
    on_session: OnSession = lambda session, metrics: None,
    options: EvalOptions = OWN_PROTOCOL,
    on_progress: OnProgress = lambda done, total: None,
) -> int:
    """Run the sessions, keep the result beside the earlier ones, and return its number."""
    return Evaluator(run, options).add_result(overrides, base_only, on_session, on_progress)


class Evaluator:
    """Reads a run's features once, for any number of settings."""

    def __init__(self, run: Run, options: EvalOptions) -> None:
        self.run, self.info = run, run.info()
        if self.info.dataset.endswith(VALIDATION):
            if options.hold_out:
                raise InputError(
                    f"{run.name} was trained with data.hold_out, so its own protocol is the "
                    "validation one; leave out --hold-out"
                )
            options = replace(options, validation=False)
        self.options = options

    @property
    def on_validation(self) -> bool:
        return self.options.on_validation or self.info.dataset.endswith(VALIDATION)

    @cached_property
    def scorer(self) -> Scorer:
        return Scorer(stored_features(self.run), self.options)

    def add_result(
        self,
        overrides: Sequence[str],
        base_only: bool = False,
        on_session: OnSession = lambda session, metrics: None,
        on_progress: OnProgress = lambda done, total: None,
    ) -> int:
        recipe = evaluation_recipe(self.run, overrides)
        result, details = self.scorer.score(
            recipe.incremental, base_only=base_only, on_session=on_session, on_progress=on_progress
        )
        annotate(result, overrides, recipe, self.info, self.scorer.features)
        if result.on_own_protocol and not (overrides or base_only):
            result.chosen_on_test = self.run.best_epoch()
        if not self.run.info_file.exists() or self.run.info().created != self.info.created:
            raise InputError(f"{self.run.name} was removed while it was being evaluated")
        return self.run.add_result(result, details)


def annotate(
    result: Result,
    overrides: Sequence[str],
    recipe: Recipe | ImportedRecipe,
    info: RunInfo,
    features: FeatureSet,
) -> None:
    """Add what a reader must know about where the figures came from."""
    result.overrides = list(overrides)
    own_shots = not (result.draws or result.hold_out)
    result.marks = ["other shots"] * (own_shots and not features.standard_shots)
    if isinstance(recipe, Recipe):
        result.marks += departures(recipe)
    else:
        result.marks += ["imported features", *classifier_marks(recipe.incremental)]
    if result.hold_out and info.method != "frozen":
        result.warnings.append("presumably " * info.imported + SEEN_IN_BASE_TRAINING)
    if info.pretrained and info.dataset.startswith("mini_imagenet"):
        result.warnings.append(SEEN_ON_IMAGENET)


def stored_features(run: Run) -> FeatureSet:
    resume = f"fscil resume {shlex.quote(run.name)}"
    if not run.features_file.exists() and not run.result_numbers():
        raise NoFeaturesError(
            f"{run.name} has no features yet (it is {run.status().state}); let it finish, or "
            f"continue it with: {resume}"
        )
    try:
        return read_features(run.features_file)
    except NoFeaturesError as error:
        hint = "Import the features again" if run.info().imported else f"Rebuild it with: {resume}"
        raise NoFeaturesError(f"{error}. {hint}") from None
