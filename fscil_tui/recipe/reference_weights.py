"""The weights of our own full runs, which lie beside their recipes in the package."""

from pathlib import Path

import numpy as np
from safetensors.numpy import load_file

from fscil_tui.data.benchmark import Benchmark
from fscil_tui.data.protocol import BASE
from fscil_tui.data.source import without_seen_tests
from fscil_tui.errors import InputError
from fscil_tui.recipe.differences import ABSENT, differing_keys
from fscil_tui.recipe.layers import Tree
from fscil_tui.recipe.loading import bundled_names, bundled_path, bundled_recipe
from fscil_tui.recipe.schema import REFERENCE, Recipe
from fscil_tui.wording import first_few

TRAINED_ON = "trained_on"  # in a checkpoint, the pixel digests of its training images


def reference_files() -> dict[str, Path]:
    """Return the bundled weight files, by the name of their recipe."""
    files = {name: bundled_path(name).with_suffix(".safetensors") for name in bundled_names()}
    return {name: file for name, file in files.items() if file.is_file()}


def validation_hint(dataset: str) -> str:
    """Return advice on getting a backbone that has not seen the held-out classes."""
    data = {name: bundled_recipe(name).data for name in reference_files()}
    names = [name for name, each in data.items() if each.name == dataset and each.hold_out]
    commands = " or ".join(f"`fscil run {name} --checkpoint {REFERENCE}`" for name in names)
    ours = f". To spare the training, take our weights with {commands}" if names else ""
    return f"Train a run with data.hold_out=N, and evaluate that{ours}"


def checkpoint_path(recipe: Recipe) -> Path | None:
    """Return the weight file that replaces base training, if the recipe names one."""
    if recipe.checkpoint is None:
        return None
    if recipe.checkpoint != REFERENCE:
        if not (path := Path(recipe.checkpoint)).is_file():
            raise InputError(
                f"checkpoint: {path} is not a file; give a weight file, a run's "
                f"checkpoint.safetensors, or {REFERENCE}"
            )
        return path
    ours, differences = _base_training(recipe), {}
    for name, file in reference_files().items():
        theirs = _base_training(bundled_recipe(name))
        if not (keys := differing_keys([ours, theirs])):
            return file
        differences[name] = keys
    raise InputError(
        f"no reference weights of {recipe.method.name} on {recipe.data.name} have these settings. "
        f"{_against_nearest(differences)}They exist for {', '.join(differences)}"
    )


def without_reference_images(recipe: Recipe, benchmark: Benchmark) -> Benchmark:
    """Leave out the validation images that the recipe's reference weights were trained on.

    Those images are picked by their position, and copies of a data set differ in their order.
    """
    file = recipe.data.hold_out and recipe.checkpoint == REFERENCE and checkpoint_path(recipe)
    if not file:
        return benchmark
    own = benchmark.digests[0][benchmark.train_sessions == BASE]  # a benchmark keeps its duplicates
    return without_seen_tests(benchmark, np.setdiff1d(load_file(file)[TRAINED_ON], own))


def _against_nearest(differences: dict[str, dict[str, list[str]]]) -> str:
    """Say what differs from the nearest recipe, unless all have another component."""
    alike = {
        name: keys
        for name, keys in differences.items()
        if not any(key.endswith(".name") for key in keys)
    }
    if not alike:
        return ""
    unset = {name: sum(ABSENT in each for each in keys.values()) for name, keys in alike.items()}
    nearest = min(alike, key=lambda name: (len(alike[name]), unset[name]))
    changes = [
        f"{key} is {' and not '.join('unset' if each == ABSENT else each for each in values)}"
        for key, values in alike[nearest].items()
    ]
    return f"Against {nearest}, {first_few(changes)}. "


def _base_training(recipe: Recipe) -> Tree:
    """Return the recipe's settings that decide the weights after base training."""
    keys = {"name", "hold_out", "base_images"}
    if not recipe.data.has_own_base_classes:
        keys |= {"base_classes", "base_shot", "class_seed", "class_order"}
    data = {key: value for key, value in recipe.data if key in keys and value is not None}
    sections = {"seed", "transform", "backbone", "method", "train"}
    return {"data": data, **recipe.model_dump(include=sections)}
