"""A stored run's recipe with the classifier to evaluate. No plug-in of its training is loaded."""

from collections.abc import Sequence
from dataclasses import dataclass

from fscil_tui.classifiers import Classifier
from fscil_tui.errors import InputError
from fscil_tui.plugins.copies import require_plugins
from fscil_tui.recipe.departures import classifier_marks
from fscil_tui.recipe.imported import ImportedRecipe, imported_recipe
from fscil_tui.recipe.layers import Layer, Tree, flatten, override_layer
from fscil_tui.recipe.schema import Recipe
from fscil_tui.recipe.stored import (
    classifier_settings,
    outdated_keys,
    stored_layer,
    stored_recipe,
    with_classifier,
)
from fscil_tui.recipe.yaml_text import dump_inline
from fscil_tui.store.run import Run
from fscil_tui.store.run_features import stored_features


@dataclass(frozen=True)
class EvalRecipe:
    resolved: Recipe | ImportedRecipe
    overrides: Sequence[str] = ()  # how its classifier differs from the run's own, as typed
    warnings: Sequence[str] = ()

    @property
    def classifier(self) -> Classifier:
        return self.resolved.incremental


def classifier_changes(overrides: Sequence[str]) -> Layer:
    """Parse the overrides, refusing any key outside `incremental`."""
    changes = override_layer(overrides)
    for section in changes.values:
        if section != "incremental":
            raise InputError(
                f"eval cannot change {section!r}: the features are fixed. It takes incremental.* "
                "keys, such as incremental.name=class_mean, and --way, --shot and --draws"
            )
    return changes


def evaluation_recipe(
    run: Run, overrides: Sequence[str] = (), below: Tree | None = None
) -> EvalRecipe:
    """Apply `incremental.*` overrides to the run's classifier, or to the settings `below`."""
    changes, stored = classifier_changes(overrides), stored_layer(run.recipe_file)
    own = below or classifier_settings(stored)
    is_own = classifier_settings(changes).get("name", own.get("name")) == own.get("name")
    outdated = outdated_keys(own) if is_own else []
    warnings = [
        f"{own['name']} no longer has the key {key}, which the run set to {dump_inline(own[key])}"
        for key in outdated
    ]
    stored = with_classifier(stored, {key: own[key] for key in own if key not in outdated})
    return EvalRecipe(_resolve_recipe(run, stored, changes), overrides, warnings)


def recipe_with(run: Run, settings: Tree) -> EvalRecipe:
    """Return the run's recipe with these complete classifier settings, such as a result's."""
    stored = stored_layer(run.recipe_file)
    resolved = _resolve_recipe(run, with_classifier(stored, settings), Layer("", {}))
    own, ours = flatten(classifier_settings(stored)), flatten(settings)
    if own.get("name") != ours["name"]:
        marks = classifier_marks(resolved.incremental, run.info().setting.dataset)
        return EvalRecipe(resolved, list(map(str, marks)))
    changed = {key: v for key, v in ours.items() if key == "name" or own.get(key, v) != v}
    return EvalRecipe(resolved, [f"incremental.{k}={dump_inline(v)}" for k, v in changed.items()])


def _resolve_recipe(run: Run, stored: Layer, changes: Layer) -> Recipe | ImportedRecipe:
    classifier = classifier_settings(stored) | classifier_settings(changes)
    require_plugins(run, {"incremental": str(classifier.get("name"))})
    if (info := run.info()).imported:
        return imported_recipe(stored, changes, info.setting.dataset)

    def method_parts() -> list[str]:
        cached = stored_features(run, only_labels=True).model.parts
        layers = flatten(stored.values).get("features.layers", [])
        return [name for name in cached if name not in layers]

    return stored_recipe(stored, changes, method_parts)
