"""The weights of our own full runs, which lie beside their recipes in the package."""

from pathlib import Path
from typing import Any

from fscil_tui.errors import InputError
from fscil_tui.recipe.loading import bundled_names, bundled_path, load_recipe
from fscil_tui.recipe.schema import REFERENCE, Recipe


def reference_files() -> dict[str, Path]:
    files = {name: bundled_path(name).with_suffix(".safetensors") for name in bundled_names()}
    return {name: file for name, file in files.items() if file.is_file()}


def checkpoint_path(recipe: Recipe) -> Path | None:
    """The file that takes the place of base training, if the recipe names one."""
    if recipe.checkpoint is None:
        return None
    if recipe.checkpoint != REFERENCE:
        if not (path := Path(recipe.checkpoint)).is_file():
            raise InputError(
                f"checkpoint: {path} is not a file; give a weight file, a run's "
                f"checkpoint.safetensors, or {REFERENCE}"
            )
        return path
    files = reference_files()
    for name, file in files.items():
        if _base_training(load_recipe(bundled_path(name))) == _base_training(recipe):
            return file
    raise InputError(
        "no reference weights were trained with these settings. They exist for "
        f"{', '.join(files) or 'no recipe'}, with the keys of base training unchanged"
    )


def _base_training(recipe: Recipe) -> list[Any]:
    data = recipe.data
    images = (data.name, data.has_own_base_classes, data.hold_out, data.base_images)
    return [images, recipe.seed, recipe.transform, recipe.backbone, recipe.method, recipe.train]
