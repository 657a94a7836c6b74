"""How a recipe departs from the nearest standard one, in words that go wherever its results do."""

from pathlib import PurePath

from fscil_tui.classifiers import Classifier
from fscil_tui.classifiers.on_images import ImageClassifier
from fscil_tui.components import Component
from fscil_tui.plugins import REGISTRIES
from fscil_tui.recipe.differences import differing_keys
from fscil_tui.recipe.identity import REVISION, TRAINING_COMPONENTS, Identity
from fscil_tui.recipe.layers import Tree, flatten
from fscil_tui.recipe.schema import REFERENCE, Recipe
from fscil_tui.recipe.standards import has_standard, is_our_own, nearest_standards


def departures(recipe: Recipe, identity: Identity | None = None) -> list[str]:
    """A stored run's `identity` tells which keys of an absent plug-in were at their defaults."""
    _, marks = _nearest_standard(recipe, identity)
    if not has_standard(recipe.data.name, recipe.method.name):
        marks.insert(0, "own recipe")
    if isinstance(classifier := recipe.incremental, ImageClassifier) and classifier.exemplars:
        marks.append(f"replays {classifier.exemplars} images of each earlier class")
    if identity:
        edited = (section for section, versions in identity.code.items() if len(versions) > 1)
        marks += [f"the {section}'s code changed during the run" for section in edited]
        if identity.settings.get(REVISION, 0) != recipe.method.revision(recipe.transform):
            marks.append("trained before a fault in the method was fixed")
    return marks


def published_as(recipe: Recipe) -> str | None:
    """The paper to set its results against: none for our own recipes, whatever their loss."""
    if recipe.method.published_as is None:
        return None
    standard, _ = _nearest_standard(recipe, None)
    return None if is_our_own(standard) else recipe.method.published_as


def classifier_marks(classifier: Classifier) -> list[str]:
    """Its name, and each setting that is not the default."""
    changed = differing_keys([classifier.model_dump(), _defaults(classifier)])
    settings = {"name": classifier.name} | {key: values[0] for key, values in changed.items()}
    return [f"incremental.{key}={value}" for key, value in settings.items()]


def _nearest_standard(recipe: Recipe, identity: Identity | None) -> tuple[Recipe, list[str]]:
    """The standard that needs the fewest marks, and those marks."""
    data, method = recipe.data.name, recipe.method.name
    unmarked = {f"data.{key}" for key in (*recipe.data.paths(), *recipe.data.fingerprinted_keys)}
    unmarked |= _at_default(recipe, identity)
    if not (recipe.method.trains or has_standard(data, method)):
        unmarked |= set(flatten(recipe.model_dump(include={"train"})))
    # Own images have no protocol, so a method trained on them is set against its own recipes.
    trains_on_own = data == "folder" and not has_standard(data, method)
    standards = nearest_standards("" if trains_on_own else data, method)
    marked = ((each, _marks(recipe, each, unmarked)) for each in standards)
    return min(marked, key=lambda pair: len(pair[1]))


def _at_default(recipe: Recipe, identity: Identity | None) -> set[str]:
    if identity is None:
        return set()
    foreign = {
        section
        for section in TRAINING_COMPONENTS
        if not REGISTRIES[section].is_built_in(getattr(recipe, section).name)
    }
    return set(flatten(recipe.model_dump(include=foreign))) - {*identity.settings, *identity.files}


def _marks(recipe: Recipe, standard_recipe: Recipe, unmarked: set[str]) -> list[str]:
    ours, standard = recipe.model_dump(), standard_recipe.model_dump()
    standard["data"]["base_images"] = None  # the protocol has them all, whatever a recipe saves
    marks = []
    for section in REGISTRIES:
        if ours[section]["name"] != standard[section]["name"]:
            standard[section] = _defaults(getattr(recipe, section))
            if section != "data":  # a table's title names that
                marks.append(f"{section}.name={ours[section]['name']}")
    for key, (value, usual) in differing_keys([ours, standard]).items():
        if key == "seed" or key in unmarked or key.startswith("runtime."):
            continue
        if key == "train.epochs":
            more_or_fewer = "fewer" if int(value) < int(usual) else "more"
            marks.append(f"{more_or_fewer} epochs ({value} of {usual})")
        elif key == "checkpoint":
            marks.append(_checkpoint_mark(ours[key]))
        else:
            marks.append(f"{key}={value}")
    return marks


def _checkpoint_mark(checkpoint: str) -> str:
    if checkpoint == REFERENCE:
        return "reference weights, not trained here"
    return f"weights from {PurePath(checkpoint).name}, not trained here"


def _defaults(component: Component) -> Tree:
    return type(component).model_construct(name=component.name).model_dump()
