"""How a recipe departs from the nearest standard one, as marks that go with its results."""

from collections.abc import Iterator, Mapping
from pathlib import PurePath

from fscil_tui.classifiers import Classifier
from fscil_tui.classifiers.on_images import ImageClassifier
from fscil_tui.components import Component, Role
from fscil_tui.plugins import REGISTRIES
from fscil_tui.recipe.differences import differing_keys
from fscil_tui.recipe.identity import REVISION, TRAINING_COMPONENTS, Identity
from fscil_tui.recipe.idle_keys import as_if_trained, is_idle
from fscil_tui.recipe.layers import Tree, flatten
from fscil_tui.recipe.schema import REFERENCE, Recipe
from fscil_tui.recipe.standards import has_standard, is_our_own, nearest_standards
from fscil_tui.store.marks import Mark


def departures(
    recipe: Recipe, identity: Identity | None = None, roles: Mapping[str, Role] = {}
) -> list[Mark]:
    """Return the recipe's marks. A run's `identity` and `roles` cover unloaded plug-ins' keys."""
    _, marks = _nearest_standard(recipe, identity, roles)
    if not has_standard(recipe.data.name, recipe.method.name):
        marks.insert(0, Mark.of_fact("own"))
    if isinstance(classifier := recipe.incremental, ImageClassifier) and classifier.exemplars:
        marks.append(Mark.of_fact("replay", classifier.exemplars))
    if identity:
        edited = (section for section, versions in identity.code.items() if len(versions) > 1)
        marks += [Mark.of_fact("edited", section) for section in edited]
        if identity.settings.get(REVISION, 0) != recipe.method.revision(recipe.transform):
            marks.append(Mark.of_fact("revision"))
    return marks


def plugin_roles(recipe: Recipe) -> dict[str, Role]:
    """Return the role of each key of the recipe's data, backbone and method plug-ins."""
    return {key: recipe.role_of(key) for key in _plugin_keys(recipe)}


def published_as(recipe: Recipe) -> str | None:
    """Return the published method to compare the results with, or None for our own recipes."""
    if recipe.method.published_as is None:
        return None
    standard, _ = _nearest_standard(recipe, None, {})
    return None if is_our_own(standard) else recipe.method.published_as


def classifier_marks(classifier: Classifier, dataset: str) -> list[Mark]:
    """Return marks for the classifier's name and each setting off its default on that data set."""
    changed = differing_keys([classifier.model_dump(), _default_settings(classifier, dataset)])
    values = {"name": classifier.name} | {key: value for key, (value, _) in changed.items()}
    return [
        Mark(key=f"incremental.{k}", role=classifier.declared_role(k) or Role.METHOD, value=value)
        for k, value in values.items()
    ]


def _nearest_standard(
    recipe: Recipe, identity: Identity | None, roles: Mapping[str, Role]
) -> tuple[Recipe, list[Mark]]:
    """Return the standard recipe that needs the fewest marks, and those marks."""
    data, method = recipe.data.name, recipe.method.name
    unmarked = {f"data.{key}" for key in (*recipe.data.paths(), *recipe.data.fingerprinted_keys)}
    if identity:  # it leaves out the keys at their defaults
        unmarked |= _plugin_keys(recipe) - {*identity.settings, *identity.files}
    # Own images have no protocol, so a method trained on them is set against its own recipes.
    trains_on_own = data == "folder" and not has_standard(data, method)
    standards = nearest_standards("" if trains_on_own else data, method)
    marked = ((each, list(_marks(recipe, each, unmarked, roles))) for each in standards)
    return min(marked, key=lambda pair: len(pair[1]))


def _plugin_keys(recipe: Recipe) -> set[str]:
    names = {section: getattr(recipe, section).name for section in TRAINING_COMPONENTS}
    foreign = {each for each, name in names.items() if not REGISTRIES[each].is_built_in(name)}
    return set(flatten(recipe.model_dump(include=foreign)))


def _marks(
    recipe: Recipe, standard_recipe: Recipe, unmarked: set[str], roles: Mapping[str, Role]
) -> Iterator[Mark]:
    ours, standard = recipe.model_dump(), standard_recipe.model_dump()
    standard["data"]["base_images"] = None  # the protocol has them all, whatever a recipe saves
    for section in REGISTRIES:
        if (name := ours[section]["name"]) != (usual := standard[section]["name"]):
            standard[section] = _default_settings(getattr(recipe, section), recipe.data.name)
            if section != "data":  # a table's title names that
                yield Mark(key=f"{section}.name", role=Role.METHOD, value=name, standard=usual)
    trained = as_if_trained(recipe)
    for key, (value, usual) in differing_keys([ours, standard]).items():
        role = roles.get(key) or recipe.role_of(key)
        if key in unmarked or role is Role.RUNTIME or is_idle(trained, key):
            continue
        if key != "checkpoint":
            yield Mark(key=key, role=role, value=value, standard=usual)
        else:
            fact = "reference" if ours[key] == REFERENCE else key
            yield Mark.of_fact(fact, PurePath(ours[key]).name)


def _default_settings(component: Component, dataset: str) -> Tree:
    own = component.defaults_on(dataset) if isinstance(component, Classifier) else {}
    return type(component).model_construct(name=component.name, **own).model_dump()
