"""What sets recipes apart from each other, and from the standard form of their method."""

from collections.abc import Sequence
from typing import Any

from fscil_tui.recipe.layers import Tree, flatten
from fscil_tui.recipe.loading import bundled_names, bundled_path, load_recipe
from fscil_tui.recipe.schema import REGISTRIES, Recipe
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
    """How `recipe` differs from the bundled one for its data and method, as short marks."""
    name = f"{recipe.data.name}/{recipe.method.name.replace('_', '-')}"
    if name not in bundled_names():
        return ["own recipe"]
    ours, standard = recipe.model_dump(), load_recipe(bundled_path(name)).model_dump()
    marks = []
    for section in REGISTRIES:
        if ours[section]["name"] != standard[section]["name"]:
            marks.append(f"{section}.name={ours[section]['name']}")
            standard[section] = _defaults(getattr(recipe, section))
    for key, (value, usual) in differing_keys([ours, standard]).items():
        if key == "train.epochs":
            more_or_fewer = "fewer" if int(value) < int(usual) else "more"
            marks.append(f"{more_or_fewer} epochs ({value} of {usual})")
        elif key != "seed" and not key.startswith("runtime."):
            marks.append(f"{key}={value}")
    return marks


def _defaults(component: Any) -> Tree:
    defaults: Tree = type(component).model_construct(name=component.name).model_dump()
    return defaults
