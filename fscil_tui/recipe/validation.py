"""Turning stacked layers into a Recipe, or into messages that name the file and the key."""

import os
from collections.abc import Iterator, Mapping, Sequence
from functools import reduce
from typing import Any

from pydantic import BaseModel, ValidationError

from fscil_tui import plugins
from fscil_tui.classifiers import Classifier
from fscil_tui.components import Component, Registry, suggest
from fscil_tui.data import DataSource
from fscil_tui.errors import InputError
from fscil_tui.plugins import REGISTRIES
from fscil_tui.plugins.sources import source_digest
from fscil_tui.recipe.layers import Layer, Tree, layer_of, merge
from fscil_tui.recipe.schema import REFERENCE, Recipe

Problem = tuple[str, str]
SEVERAL = "; `fscil sweep` takes several values, and a decimal has a point"


@plugins.explaining_errors(InputError)
def validate(
    layers: Sequence[Layer], stand_ins: Mapping[str, type[Component]] | None = None
) -> Recipe:
    """Merge layers into a recipe. `stand_ins`, by section, replace the plug-ins' components."""
    values: Tree = reduce(merge, (layer.values for layer in layers), {})
    problems: list[Problem] = []
    for section in REGISTRIES:
        stand_in = (stand_ins or {}).get(section)
        dataset = getattr(values.get("data"), "name", "")  # that section is built first
        values[section] = build_component(
            section, values.get(section), layers, problems, stand_in, dataset
        )
    if isinstance(checkpoint := values.get("checkpoint"), str) and checkpoint != REFERENCE:
        values["checkpoint"] = _absolute(checkpoint, layer_of("checkpoint", layers))
    try:
        recipe = Recipe.model_validate(_with_nested_defaults(Recipe, values))
    except ValidationError as error:
        problems += (p for p in problems_in(error, Recipe, "") if p[0] not in REGISTRIES)
    refuse(problems, layers)
    return recipe


def validate_data_source(name: str, overrides: Layer) -> DataSource:
    """Build the `data` section alone, for commands that take a data set instead of a recipe."""
    layers = [Layer("data set", {"data": {"name": name}}), overrides]
    problems = [(key, "only data.* keys apply here") for key in overrides.values if key != "data"]
    source = build_component(
        "data", merge(layers[0].values, overrides.values)["data"], layers, problems
    )
    refuse(problems, layers)
    assert isinstance(source, DataSource)
    return source


def refuse(problems: list[Problem], layers: Sequence[Layer]) -> None:
    """Raise an InputError that lists each problem with its origin, if there are any."""
    lines = [
        ": ".join(filter(None, (layer_of(key, layers).origin, key, text)))
        for key, text in dict(problems).items()
    ]
    if lines:
        raise InputError("\n".join(lines))


def build_component(
    section: str,
    values: Any,
    layers: Sequence[Layer],
    problems: list[Problem],
    stand_in: type[Component] | None = None,
    dataset: str = "",
) -> BaseModel | None:
    registry = REGISTRIES[section]
    if not isinstance(values, dict) or not isinstance(values.get("name"), str):
        names = ", ".join(registry.names())
        problems.append((section, f"needs {section}.name, one of {names}"))
        return None
    try:
        model = _component_class(section, values["name"], stand_in)
        if issubclass(model, Classifier):
            values = model.defaults_on(dataset) | values
        paths = {
            key: _absolute(value, layer_of(f"{section}.{key}", layers))
            for key, value in values.items()
            if isinstance(value, str) and model.is_path(key, value)
        }
        return model.model_validate(_with_nested_defaults(model, values | paths))
    except ValidationError as error:
        problems += problems_in(error, model, f"{section}.")
    except ValueError as error:
        problems.append((f"{section}.name", str(error)))
    return None


def _component_class(section: str, name: str, stand_in: type[Component] | None) -> type[Component]:
    registry: Registry[Component] = REGISTRIES[section]
    if registry.is_built_in(name):
        return registry.load(name)
    if stand_in:
        return stand_in
    plugins.load_from_environment()
    source_digest(model := registry.load(name))  # now, while its file holds what was imported
    model.own_citation()  # a faulty one is refused before any work
    return model


def _absolute(path: str, layer: Layer) -> str:
    return os.path.abspath(layer.folder / os.path.expanduser(path.replace("\\", "/")))


def _with_nested_defaults(model: type[BaseModel], values: Tree) -> Tree:
    """Fill in each nested section's defaults, so that setting one key keeps the others."""
    filled = dict(values)
    for key, field in model.model_fields.items():
        if isinstance(field.default, BaseModel) and isinstance(values.get(key), dict):
            filled[key] = merge(field.default.model_dump(), values[key])
    return filled


def problems_in(error: ValidationError, model: type[BaseModel], prefix: str) -> Iterator[Problem]:
    alternatives: dict[str, list[str]] = {}
    for detail in error.errors():
        path, owner = _walk(model, detail["loc"])
        key = (prefix + ".".join(path)).rstrip(".")
        if detail["type"] in ("extra_forbidden", "invalid_key"):
            yield key, _unknown_key_message(path, owner, model, prefix)
        elif detail["type"] == "value_error":
            yield key, str(detail["ctx"]["error"])
        elif detail["type"] == "missing":
            yield key, "is required"
        elif detail["type"] == "model_type":
            yield key, f"should be a section of keys, not {detail['input']!r}"
        else:
            wanted = alternatives.setdefault(key, [])
            wanted.append(detail["msg"].removeprefix("Input ").removeprefix("should be "))
            given = detail["input"]
            hint = SEVERAL if isinstance(given, str) and "," in given else ""
            yield key, f"should be {' or '.join(dict.fromkeys(wanted))}, not {given!r}{hint}"


def _walk(
    model: type[BaseModel], location: Sequence[str | int]
) -> tuple[list[str], type[BaseModel]]:
    """Follow a pydantic location through sections, leaving out list indices and union labels."""
    path: list[str] = []
    for name in map(str, location):
        path.append(name)
        field = model.model_fields.get(name)
        if field is None or not isinstance(field.default, BaseModel):
            break
        model = type(field.default)
    return path, model


def _unknown_key_message(
    path: list[str], owner: type[BaseModel], root: type[BaseModel], prefix: str
) -> str:
    name = path[-1].rpartition(".")[2]
    if "." in path[-1]:
        return "unknown key; in a file, nest keys instead of joining them with dots"
    for section, field in root.model_fields.items():
        if isinstance(field.default, BaseModel) and name in type(field.default).model_fields:
            return f"unknown key; did you mean '{prefix}{section}.{name}'?"
    valid = [*owner.model_fields, *(["extends"] if owner is Recipe else [])]
    return f"unknown key; {suggest(name, valid, prefix + '.'.join([*path[:-1], '']))}"
