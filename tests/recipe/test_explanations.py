from pathlib import Path

import pytest

from fscil_tui.dashboard.app import Dashboard
from fscil_tui.methods.clom import Clom
from fscil_tui.plugins import REGISTRIES
from fscil_tui.recipe.explanations import descriptions, explained_text
from fscil_tui.recipe.loading import bundled_names, load_recipe
from fscil_tui.recipe.schema import Recipe
from tests.support.screens import SMALL, until


@pytest.mark.slow
def test_every_key_is_described_and_the_explained_text_is_the_same_recipe():
    for name in bundled_names():
        recipe = load_recipe(name, ['description="two\\n\\nlines: # and more"'])
        assert [key for key, text in descriptions(recipe).items() if not text] == [], name
        Path("explained.yaml").write_text(explained_text(recipe), encoding="utf-8")
        assert load_recipe("explained.yaml") == recipe


@pytest.mark.parametrize("section", REGISTRIES)
def test_every_key_of_every_component_is_described(section):
    kinds = {name: REGISTRIES[section].load(name) for name in REGISTRIES[section].names()}
    fields = {
        f"{name}.{k}": f for name, kind in kinds.items() for k, f in kind.model_fields.items()
    }
    assert [key for key, field in fields.items() if not field.description] == []


def test_show_explains(fscil):
    text = fscil("recipes", "show", "digits/clom", "seed=7", "--explain").out
    above = text.split("\nseed: 7\n")[0].split("\n\n")[-1]
    assert above.replace("\n#", "").startswith(
        f"# {Recipe.model_fields['seed'].description} It applies only where"
    )


async def test_the_editor_describes_the_key_under_the_cursor(store):
    async with Dashboard(store).run_test(size=SMALL) as pilot:
        await pilot.press("n")
        await until(pilot, "Which component this is.")
        await pilot.press("enter", "tab", "down")
        await until(pilot, Clom.model_fields["temperature"].description[:20])
