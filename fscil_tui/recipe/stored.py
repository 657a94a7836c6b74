"""A stored run's recipe, read without the plug-ins that trained it."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import NoReturn

from pydantic import ConfigDict

from fscil_tui import plugins
from fscil_tui.backbones import Backbone
from fscil_tui.classifiers import CLASSIFIERS
from fscil_tui.components import Component
from fscil_tui.data import DataSource
from fscil_tui.methods import Method
from fscil_tui.recipe.layers import Layer, Tree, merge
from fscil_tui.recipe.loading import file_layers
from fscil_tui.recipe.schema import Recipe
from fscil_tui.recipe.validation import validate, validate_data_source


class _Absent(Component):
    """Holds a plug-in's keys as they were stored, and can do nothing with them."""

    model_config = ConfigDict(extra="allow")

    def build(self, *arguments: object) -> NoReturn:
        raise TypeError(f"{self.name} was not loaded; load_recipe gives a recipe that can train")

    read = build


class _AbsentData(_Absent, DataSource):
    model_config = _Absent.model_config


class _AbsentBackbone(_Absent, Backbone):
    model_config = _Absent.model_config


def stored_layer(path: Path) -> Layer:
    """Read a recipe file and those it extends as one layer, without validating it."""
    values: Tree = {}
    for layer in file_layers(path):
        values = merge(values, layer.values)
    return Layer(str(path), values, path.parent)


def stored_recipe(stored: Layer, changes: Layer, method_parts: Callable[[], list[str]]) -> Recipe:
    """Resolve a stored recipe with `changes` on top, loading no plug-in but the classifier.

    `method_parts` is asked only for a plug-in's method, whose parts the features still name.
    """

    class AbsentMethod(_Absent, Method):
        model_config = _Absent.model_config

        def part_names(self) -> list[str]:
            return method_parts()

    stand_ins: dict[str, type[Component]] = {
        "data": _AbsentData,
        "backbone": _AbsentBackbone,
        "method": AbsentMethod,
    }
    return validate([stored, changes], stand_ins)


def model_recipe(stored: Layer) -> Recipe:
    """Resolve a stored recipe for building its model, without loading a data plug-in."""
    return validate([stored], {"data": _AbsentData})


def data_recipe(stored: Layer) -> Recipe:
    """Resolve a stored recipe for reading its data, loading no other plug-in."""
    recipe = training_recipe(stored)
    source = validate_data_source(
        recipe.data.name, replace(stored, values={"data": stored.values["data"]})
    )
    return recipe.model_copy(update={"data": source})


def training_recipe(stored: Layer) -> Recipe:
    """Resolve a stored recipe for questions about its base training, loading no plug-in."""
    return stored_recipe(with_classifier(stored, {"name": "class_mean"}), Layer("", {}), list)


def classifier_settings(layer: Layer) -> Tree:
    settings = layer.values.get("incremental")
    return settings if isinstance(settings, dict) else {}


def with_classifier(layer: Layer, settings: Tree) -> Layer:
    return replace(layer, values=layer.values | {"incremental": settings})


def outdated_keys(settings: Tree) -> list[str]:
    """List the stored keys that a plug-in's classifier no longer has."""
    name = str(settings.get("name"))
    if CLASSIFIERS.is_built_in(name) or name not in plugins.known_names("incremental"):
        return []
    return [key for key in settings if key not in CLASSIFIERS.load(name).model_fields]
