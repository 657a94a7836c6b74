"""The standard recipes: those that a result may follow without a mark.

Each method names its own. Every other bundled recipe is an ablation, and is marked against these.
"""

from functools import cache

from fscil_tui.methods import METHODS
from fscil_tui.recipe.loading import bundled_names, bundled_recipe
from fscil_tui.recipe.schema import Recipe

OUR_OWN = ("cifar100/best", "cifar100/best-resnet20", "cifar100/best-vit")


@cache
def standards_of(method: str | None = None) -> list[str]:
    """Name the standard recipes of a method, or of all. The earlier wins a tie for nearest."""
    if method is None:
        methods = dict.fromkeys(["baseline", *METHODS.built_in])
        return [name for each in methods for name in standards_of(each)]
    if not METHODS.is_built_in(method):
        return []
    stems, names = METHODS.load(method).recipes or [method.replace("_", "-")], bundled_names()
    return [name for stem in stems for name in names if name.endswith(f"/{stem}")]


def has_standard(data: str, method: str) -> bool:
    return bool(_recipes_on_dataset(data, standards_of(method)))


def is_our_own(standard: Recipe) -> bool:
    """Tell whether a standard recipe is one of this project's, rather than a paper's."""
    return standard in map(bundled_recipe, OUR_OWN)


def nearest_standards(data: str, method: str) -> list[Recipe]:
    """Return the standards of this data set and method, else of either, else the baseline's."""
    own = standards_of(method)
    names = (
        _recipes_on_dataset(data, own)
        or _recipes_on_dataset(data, standards_of())
        or own
        or standards_of("baseline")
    )
    return list(map(bundled_recipe, names))


def _recipes_on_dataset(data: str, names: list[str]) -> list[str]:
    return [name for name in names if name.startswith(f"{data}/")]
