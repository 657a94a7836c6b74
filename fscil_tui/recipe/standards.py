"""The standard recipes: those that a result may follow without a mark.

Every other bundled recipe is an ablation, and is marked against one of these.
"""

from functools import cache

from fscil_tui.recipe.loading import bundled_path, load_recipe
from fscil_tui.recipe.schema import Recipe

# By data set and method. Among equally near ones, the earlier is taken.
STANDARDS: dict[tuple[str, str], tuple[str, ...]] = {
    ("cifar100", "baseline"): ("cifar100/baseline", "cifar100/best"),
    ("cifar100", "clom"): ("cifar100/clom",),
    ("cifar100", "ctrl"): ("cifar100/ctrl",),
    ("cifar100", "nc_fscil"): ("cifar100/nc-fscil",),
    ("cifar100", "frozen"): ("cifar100/dinov2",),
    ("cub200", "baseline"): ("cub200/baseline",),
    ("cub200", "clom"): ("cub200/clom",),
    ("cub200", "ctrl"): ("cub200/ctrl",),
    ("cub200", "nc_fscil"): ("cub200/nc-fscil",),
    ("cub200", "frozen"): ("cub200/dinov2", "cub200/frozen-resnet18"),
    ("mini_imagenet", "baseline"): ("mini_imagenet/baseline",),
    ("mini_imagenet", "clom"): ("mini_imagenet/clom",),
    ("mini_imagenet", "ctrl"): ("mini_imagenet/ctrl",),
    ("mini_imagenet", "nc_fscil"): ("mini_imagenet/nc-fscil",),
    ("mini_imagenet", "frozen"): ("mini_imagenet/dinov2",),
    ("digits", "clom"): ("digits/clom",),
    ("digits", "ctrl"): ("digits/ctrl",),
    ("digits", "nc_fscil"): ("digits/nc-fscil",),
}


def has_standard(data: str, method: str) -> bool:
    return (data, method) in STANDARDS


def nearest_standards(data: str, method: str) -> list[Recipe]:
    """Those of the data set and method; or else of the data set, of the method, or all."""
    places = (
        [place for place in STANDARDS if place == (data, method)]
        or [place for place in STANDARDS if place[0] == data]
        or [place for place in STANDARDS if place[1] == method]
        or list(STANDARDS)
    )
    return [_loaded(name) for place in places for name in STANDARDS[place]]


@cache
def _loaded(name: str) -> Recipe:
    return load_recipe(bundled_path(name))
