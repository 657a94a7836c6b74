"""A grid over several classifiers, in which each gets only the keys that are its own."""

from collections.abc import Sequence

from fscil_tui import plugins
from fscil_tui.classifiers import CLASSIFIERS
from fscil_tui.components import suggest
from fscil_tui.errors import InputError
from fscil_tui.recipe.grid import grid_cells, key_of
from fscil_tui.recipe.layers import flatten, override_layer

SECTION, NAME = "incremental", "incremental.name"


def classifier_cells(overrides: Sequence[str]) -> list[list[str]]:
    """Expand overrides into cells as `grid_cells` does, where they may name several classifiers.

    `incremental.KEY` goes to all of them if all have that key, or else to the one that has it.
    `incremental.NAME.KEY` goes to the classifier of that name.
    """
    cells = grid_cells(overrides)
    if not any(key_of(item) == NAME for item in overrides):
        return cells
    names = list(dict.fromkeys(map(_classifier_name, cells)))
    if not all(map(_is_known, names)):  # the first recipe then says how to name its plug-in
        return sorted(cells, key=lambda cell: _is_known(_classifier_name(cell)))
    routes = {key_of(item): _route(key_of(item), names) for item in overrides}
    own_cells = []
    for cell in cells:
        name, routed = _classifier_name(cell), ((*routes[key_of(item)], item) for item in cell)
        own = (f"{key}={item.partition('=')[2]}" for key, to, item in routed if name in to)
        own_cells.append(tuple(own))
    return list(map(list, dict.fromkeys(own_cells)))


def is_comparison(cells: Sequence[Sequence[str]]) -> bool:
    """Whether each cell has a different classifier, so that the grid tunes none of them."""
    return len(set(map(_classifier_name, cells))) == len(cells)


def _is_known(name: str) -> bool:
    return CLASSIFIERS.is_built_in(name) or name in plugins.known_names(SECTION)


def _classifier_name(cell: Sequence[str]) -> str:
    own = [item for item in cell if key_of(item) in (SECTION, NAME)]
    return str(flatten(override_layer(own).values).get(NAME, ""))


def _route(key: str, names: list[str]) -> tuple[str, list[str]]:
    """Return the key as a recipe spells it, and the classifiers that it is meant for."""
    section, field, inner = [*key.split(".", 2), "", ""][:3]
    if section != SECTION or not field:
        return key, names
    if field in names and inner:
        return f"{SECTION}.{inner}", [field]
    owners = [name for name in names if field in CLASSIFIERS.load(name).model_fields]
    if 1 < len(owners) < len(names):
        raise InputError(
            f"{key} could be meant for {' or '.join(owners)}; say which, as in "
            f"{SECTION}.{owners[0]}{key.removeprefix(SECTION)}"
        )
    if not owners and len(names) > 1:
        keys = (each for name in names for each in CLASSIFIERS.load(name).model_fields)
        hint = suggest(field, list(dict.fromkeys(keys)))
        raise InputError(f"{key} is no key of {' or '.join(names)}; {hint}")
    return key, owners or names
