"""Stacking recipe files and overrides, while remembering where each value came from."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from fscil_tui.errors import InputError
from fscil_tui.recipe import yaml_text

Tree = dict[str, Any]


@dataclass(frozen=True)
class Layer:
    """The values of one recipe file, or of the overrides, and where they came from."""

    origin: str
    values: Tree
    folder: Path = Path()  # where its relative paths start


def merge(below: Tree, above: Tree) -> Tree:
    """Lay `above` over `below`. A section that changes its `name` starts afresh."""
    merged = dict(below)
    for key, value in above.items():
        old = merged.get(key)
        both_sections = isinstance(old, dict) and isinstance(value, dict)
        if both_sections and isinstance(old, dict) and not _changes_name(old, value):
            merged[key] = merge(old, value)
        else:
            merged[key] = value
    return merged


def _changes_name(old: Tree, new: Tree) -> bool:
    return "name" in old and "name" in new and old["name"] != new["name"]


def not_an_override(text: str, example: str | None = None) -> InputError:
    """Return the error for text that is not KEY=VALUE. The default `example` suits `eval`."""
    from fscil_tui.classifiers import CLASSIFIERS  # too slow for a list of runs

    if re.fullmatch(r"[a-z_]+(\.[a-z_]+)+", text):
        example = f"{text}=VALUE, with no spaces"
    example = example or f"incremental.name={text if text in CLASSIFIERS.names() else 'class_mean'}"
    return InputError(f"{text!r} is not KEY=VALUE; write it like {example}")


def override_layer(overrides: Sequence[str], example: str | None = None) -> Layer:
    """Gather KEY=VALUE overrides into one layer, so that their order does not matter."""
    values: Tree = {}
    for override in overrides:
        key, equals, text = override.partition("=")
        key = key.strip()
        if not equals or not all(key.split(".")):
            raise not_an_override(override, example)
        if not text.strip():
            raise InputError(f"override {key} has no value; write {key}=null to unset it")
        value = yaml_text.parse(text, f"override {key}")
        for part in reversed(key.split(".")):
            value = {part: value}
        given = flatten(values)
        for new in flatten(value):
            if any(lies_in(new, old) or lies_in(old, new) for old in given):
                raise InputError(f"override {new} is repeated; keep one")
        values = merge(values, value)
    return Layer("override", values)


def flatten(tree: Mapping[str, Any], prefix: str = "") -> Tree:
    """Map dotted keys to the values at the leaves."""
    flat: Tree = {}
    for key, value in tree.items():
        if isinstance(value, dict) and value:
            flat |= flatten(value, f"{prefix}{key}.")
        else:
            flat[f"{prefix}{key}"] = value
    return flat


def lies_in(key: str, *sections: str) -> bool:
    """Whether a dotted key is one of the sections, or lies beneath one."""
    return any(f"{key}.".startswith(f"{section}.") for section in sections)


def layer_of(key: str, layers: Sequence[Layer]) -> Layer:
    """Return the topmost layer that sets `key`, or else that sets the nearest enclosing section."""
    while key:
        for layer in reversed(layers):
            if any(lies_in(leaf, key) for leaf in flatten(layer.values)):
                return layer
        key = key.rpartition(".")[0]
    return next((layer for layer in reversed(layers) if layer.values), layers[0])
