"""What sets recipes apart from each other, and from the standard form of their method."""

from collections.abc import Sequence
from functools import cache
from pathlib import PurePath
from typing import Any

from fscil_tui.classifiers import Classifier
from fscil_tui.methods import METHODS
from fscil_tui.recipe.layers import Tree, flatten
from fscil_tui.recipe.loading import bundled_names, bundled_path, load_recipe
from fscil_tui.recipe.schema import REFERENCE, REGISTRIES, Recipe
from fscil_tui.recipe.yaml_text import dump_inline

ABSENT = "-"


def differing_keys(trees: Sequence[Tree]) -> dict[str, list[str]]:
    """For each key on which the recipes disagree, every recipe's value."""
    flats = [flatten(tree) for tree in trees]
    keys = dict.fromkeys(key for flat in flats for key in flat if key != "description")
    columns = {
        key: [dump_inline(flat[key]) if key in flat else ABSENT for flat in flats] for key in keys
    }
    return {key: values for key, values in columns.items() if len(set(values)) > 1}


def departures(recipe: Recipe) -> list[str]:
    """How `recipe` differs from the nearest bundled one for its data and method, as short marks."""
    standards = _standards(recipe.data.name, recipe.method.name)
    return min((_marks(recipe, each) for each in standards), key=len, default=["own recipe"])


def classifier_marks(classifier: Classifier) -> list[str]:
    """Its name, and each setting that is not the default."""
    changed = differing_keys([classifier.model_dump(), _defaults(classifier)])
    settings = {"name": classifier.name} | {key: values[0] for key, values in changed.items()}
    return [f"incremental.{key}={value}" for key, value in settings.items()]


@cache
def _standards(data: str, method: str) -> list[Recipe]:
    """The bundled recipes that use the method, less the ablations of the one named after it."""
    names = [name for name in bundled_names() if name.startswith(f"{data}/")]
    own = f"{data}/{method.replace('_', '-')}"
    skipped = tuple(
        f"{data}/{each.replace('_', '-')}" for each in METHODS.names() if each != method
    )
    if own in names:
        skipped += (f"{own}-",)
    recipes = (load_recipe(bundled_path(name)) for name in names if not name.startswith(skipped))
    return [recipe for recipe in recipes if recipe.method.name == method]


def _marks(recipe: Recipe, usual_recipe: Recipe) -> list[str]:
    ours, standard = recipe.model_dump(), usual_recipe.model_dump()
    standard["data"]["base_images"] = None  # the protocol has them all, whatever a recipe saves
    marks = []
    for section in REGISTRIES:
        if ours[section]["name"] != standard[section]["name"]:
            marks.append(f"{section}.name={ours[section]['name']}")
            standard[section] = _defaults(getattr(recipe, section))
    for key, (value, usual) in differing_keys([ours, standard]).items():
        if key == "train.epochs":
            more_or_fewer = "fewer" if int(value) < int(usual) else "more"
            marks.append(f"{more_or_fewer} epochs ({value} of {usual})")
        elif key == "checkpoint":
            marks.append(_checkpoint_mark(ours[key]))
        elif key != "seed" and not key.startswith("runtime."):
            marks.append(f"{key}={value}")
    return marks


def _checkpoint_mark(checkpoint: str) -> str:
    if checkpoint == REFERENCE:
        return "reference weights, not trained here"
    return f"weights from {PurePath(checkpoint).name}, not trained here"


def _defaults(component: Any) -> Tree:
    defaults: Tree = type(component).model_construct(name=component.name).model_dump()
    return defaults
