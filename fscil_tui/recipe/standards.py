"""The standard recipes: those that a result may follow without a mark.

Every other bundled recipe is an ablation, and is marked against one of these.
"""

from functools import cache

from fscil_tui.recipe.loading import bundled_path, load_recipe
from fscil_tui.recipe.schema import Recipe

CLASSIC = ("cifar100", "mini_imagenet", "cub200")
OUR_OWN = ("cifar100/best", "cifar100/best-resnet20", "cifar100/best-vit")


def _everywhere(name: str) -> list[str]:
    return [f"{data}/{name}" for data in (*CLASSIC, "digits")]


def _on_vit(name: str) -> list[str]:
    """These papers leave out miniImageNet, whose classes their weights have seen."""
    return [f"{data}/{name}" for data in ("cifar100", "cub200", "imagenet_r")]


# By their method.name. Among equally near ones, the earlier is taken.
STANDARDS = {
    "baseline": [
        *_everywhere("baseline"),
        *_everywhere("finetune"),
        *_everywhere("icarl"),
        *_everywhere("joint"),
        "cifar100/best",
        "cifar100/best-vit",
        "folder/lora",
    ],
    "clom": [*_everywhere("clom"), "cifar100/best-resnet20"],
    "ctrl": _everywhere("ctrl"),
    "nc_fscil": _everywhere("nc-fscil"),
    "cec": _everywhere("cec"),
    "closer": _everywhere("closer"),
    "fact": _everywhere("fact"),
    "savc": _everywhere("savc"),
    "aper": [*_on_vit("aper"), *_on_vit("ranpac")],
    "asp": _on_vit("asp"),
    "casp": _on_vit("casp"),
    "sec_prompt": _on_vit("sec-prompt"),
    "frozen": [
        *(f"{data}/dinov2" for data in (*CLASSIC, "folder")),
        "cub200/frozen-resnet18",
        *_on_vit("simplecil"),
        *(f"{data}/clip-{kind}" for data in CLASSIC for kind in ("zero-shot", "blend")),
    ],
}


def has_standard(data: str, method: str) -> bool:
    return bool(_on(data, STANDARDS.get(method, [])))


def is_our_own(standard: Recipe) -> bool:
    return standard in map(_loaded, OUR_OWN)


def nearest_standards(data: str, method: str) -> list[Recipe]:
    """Those of the data set and method; or else of the data set, of the method, or the plainest."""
    of_method = STANDARDS.get(method, [])
    every = [name for names in STANDARDS.values() for name in names]
    names = _on(data, of_method) or _on(data, every) or of_method or STANDARDS["baseline"]
    return list(map(_loaded, names))


def _on(data: str, names: list[str]) -> list[str]:
    return [name for name in names if name.startswith(f"{data}/")]


@cache
def _loaded(name: str) -> Recipe:
    return load_recipe(bundled_path(name))
