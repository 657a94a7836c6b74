"""Finding the keys that do nothing in a recipe, and refusing those that the user gave in vain.

Each key says when it applies, by a `When` in its annotation.
"""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from fscil_tui.classifiers.on_images import ImageClassifier
from fscil_tui.components import Role, Settings, conditions_of
from fscil_tui.errors import InputError
from fscil_tui.plugins import REGISTRIES
from fscil_tui.recipe.layers import flatten, override_layer
from fscil_tui.recipe.loading import (
    BUNDLED,
    bundled_names,
    bundled_recipe,
    file_layers,
    load_recipe,
    locate,
)
from fscil_tui.recipe.schema import Recipe
from fscil_tui.recipe.standards import nearest_standards
from fscil_tui.store.run import Run


class Resolved(NamedTuple):
    """A recipe, with the overrides and any file or bundled name that it was made from."""

    recipe: Settings
    overrides: Sequence[str]
    reference: str | None = None


def checked_recipe(reference: str, overrides: Sequence[str] = ()) -> Recipe:
    """Load a recipe that the user has just given, and refuse any key that does nothing."""
    recipe = load_recipe(reference, overrides)
    refuse_idle_keys([Resolved(recipe, overrides, reference)])
    return recipe


def is_idle(recipe: Settings, key: str) -> bool:
    """Tell whether `key` has no effect, given the recipe's other values."""
    return unmet_condition(recipe, key) is not None


def as_if_trained(recipe: Settings) -> Settings:
    """Return the recipe without its checkpoint, so that its training keys apply again."""
    return recipe.model_copy(update={"checkpoint": None}) if isinstance(recipe, Recipe) else recipe


def unmet_condition(recipe: Settings, key: str) -> str | None:
    """Return the condition that a dotted key needs and this recipe fails, or None."""
    section, prefix = recipe, ""
    for name in key.split("."):
        if (field := type(section).model_fields.get(name)) is None:
            break
        for condition in conditions_of(field):
            if not condition.holds(section, recipe):
                return condition.words(prefix)
        section, prefix = getattr(section, name), f"{prefix}{name}."
        if not isinstance(section, Settings) or _is_read_by_plug_in(recipe, prefix[:-1]):
            break
    return None


def refuse_idle_keys(cells: Sequence[Resolved]) -> None:
    """Refuse each key that the user gave, if it applies in none of the cells that have it."""
    unmet: dict[tuple[str, str], list[str | None]] = defaultdict(list)
    in_file = cache(_idle_in_file)
    for recipe, overrides, reference in cells:
        typed, trained = flatten(override_layer(overrides).values), as_if_trained(recipe)
        given = dict.fromkeys(in_file(reference), reference) if reference else {}
        for key, origin in (given | dict.fromkeys(typed, "override")).items():
            # A run's seed still counts when `eval` gives it another classifier.
            if typed.get(key, ...) is not None and recipe.declared_role(key) is not Role.RUNTIME:
                unmet[origin, key].append(unmet_condition(trained, key))
    in_vain: dict[tuple[str, str | None], list[str]] = defaultdict(list)
    for (origin, key), conditions in unmet.items():
        if all(conditions):
            in_vain[origin, conditions[0]].append(key)
    if in_vain:
        raise InputError("\n".join(_refusal(*cause, keys) for cause, keys in in_vain.items()))


def _refusal(origin: str, condition: str | None, keys: list[str]) -> str:
    if len(keys) == 1:
        message = "does nothing here, so leave it out. It applies"
    else:
        message = "do nothing here, so leave them out. They apply"
    return f"{origin}: {', '.join(keys)} {message} only {condition}"


def _is_read_by_plug_in(recipe: Settings, section: str) -> bool:
    """Whether a plug-in may use the section's keys otherwise than their conditions say."""
    if section == "transform" and isinstance(recipe, Recipe):
        stages = recipe.stage_views() if _is_read_by_plug_in(recipe, "method") else []
        classifier = recipe.incremental
        if _is_read_by_plug_in(recipe, "incremental") and isinstance(classifier, ImageClassifier):
            stages.append(classifier.training_views(recipe.transform))
        return any(view != recipe.transform for views in stages for view in views)
    registry = REGISTRIES.get(section)
    return registry is not None and not registry.is_built_in(getattr(recipe, section).name)


def _idle_in_file(reference: str) -> list[str]:
    """List the keys that a user's own file sets in vain, before any override."""
    path = locate(reference)
    if path.is_relative_to(BUNDLED) or _is_of_stored_run(path):
        return []
    with suppress(InputError):  # only the overrides make it whole
        recipe, given = load_recipe(path), flatten(file_layers(path)[-1].values)
        idle = [key for key in given if given[key] is not None and is_idle(recipe, key)]
        is_copy = 2 * len(given) > len(flatten(recipe.model_dump()))
        return [key for key in idle if not (is_copy and _is_unedited(recipe, key))]
    return []


def _is_of_stored_run(path: Path) -> bool:
    run = Run(path.parent)
    return path == run.recipe_file and run.info_file.exists()


def _is_unedited(copy: Recipe, key: str) -> bool:
    """Whether a key has a default or bundled value, as `recipes copy` writes for every key."""
    changed = flatten(copy.model_dump(exclude_defaults=True))
    if key not in changed or key.removeprefix("data.") in copy.data.fingerprinted_keys:
        return True
    data, method = copy.data.name, copy.method.name
    on_data = (bundled_recipe(name) for name in bundled_names() if name.startswith(f"{data}/"))
    originals = chain(
        nearest_standards(data, method), (r for r in on_data if r.method.name == method)
    )
    return any(flatten(each.model_dump()).get(key) == changed[key] for each in originals)
