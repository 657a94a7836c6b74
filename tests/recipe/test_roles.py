"""Every key says what it changes, and that decides how tables show it."""

import re
from pathlib import Path

import pytest

from fscil_tui import api
from fscil_tui.components import Role
from fscil_tui.plugins import REGISTRIES
from fscil_tui.recipe.layers import flatten
from fscil_tui.recipe.loading import load_recipe
from tests.support.helpers import TINY, marks_of

BUILT_IN = [(section, name) for section, each in REGISTRIES.items() for name in each.built_in]
PLUGIN = """
from fscil_tui.api import BudgetKey, ProtocolKey
from fscil_tui.methods.baseline import Baseline

class Mine(Baseline):
    plain: int = 0
    teachers: BudgetKey[int] = 0
    sees_more: ProtocolKey[bool] = False
"""


def without_role(recipe):
    keys = flatten(recipe.model_dump()).keys() - {"data.name", "backbone.name"}
    return sorted(key for key in keys if recipe.declared_role(key) is None)


def with_section(section, kind):
    own = kind.model_construct(**{k: "" for k, v in kind.model_fields.items() if v.is_required()})
    return load_recipe("digits/clom").model_copy(update={section: own})


@pytest.mark.parametrize(("section", "name"), BUILT_IN)
def test_every_key_declares_its_role(section, name):
    """Annotate it with ProtocolKey, BudgetKey, MethodKey or RuntimeKey."""
    assert without_role(with_section(section, REGISTRIES[section].load(name))) == []


@pytest.mark.parametrize(("section", "role"), [("backbone", Role.METHOD), ("data", Role.PROTOCOL)])
def test_a_key_without_a_role_is_found(section, role):
    class Grown(type(getattr(load_recipe("digits/clom"), section))):
        new: int = 0

    recipe = with_section(section, Grown)
    assert (without_role(recipe), recipe.role_of(f"{section}.new")) == ([f"{section}.new"], role)


def test_a_frozen_run_has_no_marks_of_training():
    keys = ["method.name=frozen", "train.epochs=3", "transform.flip=false", "transform.size=40"]
    marks = marks_of(load_recipe("cifar100/baseline", keys))
    assert "transform.size=40" in marks
    assert not [mark for mark in marks if re.search("epochs|train|flip", mark)]


@pytest.mark.slow
def test_a_plug_ins_roles_hold_also_once_it_is_gone(fscil):
    Path("mine.py").write_text(PLUGIN)
    for key in ("plain: 1", "teachers: 1", "sees_more: true"):
        # In a file, since LaTeX prints an override of the method whatever its role.
        Path("own.yaml").write_text(f"extends: digits/baseline\nmethod: {{name: mine, {key}}}\n")
        assert fscil("run", "own.yaml", *TINY, "--name", key[:5], "--plugin", "mine.py").code == 0
    api.plugins.unload_all()
    names = [f"{name}@{api.evaluate(name)['result']}" for name in ("plain", "teach", "sees_")]
    tables = {row["runs"][0]: row["dataset"] for row in api.compare(names)}
    assert [tables[name[:5]] for name in names] == [
        "digits",
        "digits",
        "digits (method.sees_more=true)",
    ]
    latex = re.sub(r"(?m)^%.*", "", fscil("compare", *names, "--format", "latex").out)
    assert ("method.plain" in latex, "method.teachers" in latex) == (False, True)
