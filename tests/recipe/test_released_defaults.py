"""A run's identity leaves defaults out, so a default that changed would join unlike runs.

To change a default, change the bundled recipes instead. New keys need no entry here.
"""

import json
from pathlib import Path

import pytest
from pydantic import BaseModel

from fscil_tui.plugins import REGISTRIES
from fscil_tui.recipe.layers import flatten
from fscil_tui.recipe.schema import Recipe

RELEASED = json.loads(Path(__file__).with_name("released_defaults.json").read_bytes())


def defaults_of(place):
    """`place` is blank for the top level, a section, or SECTION:NAME for a component."""
    section, _, name = place.partition(":")
    if name:
        model = REGISTRIES[section].load(name)
    else:
        model = type(Recipe.model_fields[section].default) if section else Recipe
    defaults = {key: field.default for key, field in model.model_fields.items()}
    return {k: v.model_dump() if isinstance(v, BaseModel) else v for k, v in defaults.items()}


@pytest.mark.parametrize("place", RELEASED)
def test_a_released_key_keeps_its_default(place):
    then, now = flatten(RELEASED[place]), flatten(defaults_of(place))
    assert {key: now.get(key, "gone") for key in then} == then
