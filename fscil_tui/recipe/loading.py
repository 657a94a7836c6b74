"""Finding recipes by path or bundled name, and resolving them."""

import os
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from fscil_tui.components import suggest
from fscil_tui.errors import InputError
from fscil_tui.migration import records as migration
from fscil_tui.recipe import yaml_text
from fscil_tui.recipe.layers import Layer, override_layer
from fscil_tui.recipe.schema import SECTIONS, Recipe
from fscil_tui.recipe.validation import validate

MAX_EXTENDS_DEPTH = 16

_PACKAGE = Path(__file__).parents[1]
# A wheel holds the recipes inside the package; a checkout has them beside it.
BUNDLED = _PACKAGE / "recipes" if (_PACKAGE / "recipes").is_dir() else _PACKAGE.parent / "recipes"


def bundled_names() -> list[str]:
    return sorted(f"{path.parent.name}/{path.stem}" for path in BUNDLED.glob("*/*.yaml"))


def bundled_path(name: str) -> Path:
    return BUNDLED / f"{name}.yaml"


def locate(reference: str, relative_to: Path = Path()) -> Path:
    """Return a recipe's file. A file of that path wins over a bundled recipe of that name."""
    reference = reference.replace("\\", "/")
    path = relative_to / os.path.expanduser(reference)
    if os.path.isfile(path):
        return path
    name = reference.removesuffix(".yaml")
    if name in bundled_names():
        return bundled_path(name)
    if os.path.isfile(f"{path}.yaml"):
        return Path(f"{path}.yaml")
    raise InputError(
        f"{reference!r} is neither a file nor a bundled recipe; {suggest(name, bundled_names())}"
    )


def load_recipe(reference: str | Path, overrides: Sequence[str] = ()) -> Recipe:
    """Resolve a recipe file or bundled name, with KEY=VALUE overrides on top."""
    return validate([*file_layers(locate(str(reference))), override_layer(overrides)])


@cache
def bundled_recipe(name: str) -> Recipe:
    return load_recipe(bundled_path(name))


def recipes_and_overrides(arguments: Sequence[str]) -> tuple[list[str], list[str]]:
    overrides = [arg for arg in arguments[1:] if "=" in arg and not arg.endswith((".yaml", ".yml"))]
    return [arg for arg in arguments if arg not in overrides], overrides


def recipe_text(recipe: Recipe) -> str:
    return yaml_text.dump(recipe.model_dump())


def file_layers(path: Path) -> list[Layer]:
    """Return a layer for the file and for each one that it `extends`, the furthest first."""
    layers: list[Layer] = []
    seen: list[Path] = []
    while True:
        if path.resolve() in seen:
            raise InputError(f"{layers[0].origin}: extends: leads back to {path}, in a circle")
        if len(seen) > MAX_EXTENDS_DEPTH:
            raise InputError(f"{path}: extends: more than {MAX_EXTENDS_DEPTH} levels deep")
        seen.append(path.resolve())
        with path.open("rb") as file:
            values = yaml_text.parse(file.read(yaml_text.MAX_BYTES + 1), str(path))
        if not isinstance(values, dict):
            raise InputError(f"{path}: a recipe is a set of keys, such as 'extends: digits/clom'")
        parent = values.pop("extends", None)
        migration.recipe(values)
        if layers:
            values.pop("description", None)
        # A section whose lines are all commented out reads as null, and changes nothing.
        given = {k: v for k, v in values.items() if v is not None or k not in SECTIONS}
        layers.insert(0, Layer(str(path), given, path.parent))
        if parent is None:
            return layers
        if not isinstance(parent, str):
            raise InputError(f"{path}: extends: should be one recipe's name or path")
        try:
            path = locate(parent, path.parent)
        except InputError as error:
            raise InputError(f"{path}: extends: {error}") from None
