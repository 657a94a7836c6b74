"""What is checked or counted for the first stage's views also is for a further stage's."""

from pathlib import Path

import pytest

from fscil_tui import plugins
from fscil_tui.errors import InputError
from fscil_tui.recipe.idle_keys import checked_recipe
from fscil_tui.recipe.loading import load_recipe
from fscil_tui.sweeps.gpu_sharing import pixels_in_flight

TWO_STAGES = """
from fscil_tui.methods.clom import Clom
from fscil_tui.stages import Train

class Mine(Clom):
    sizes: list[int] = [16]

    def further_stages(self):
        return [Train(epochs=1, batch_size=10, lr=0.1)]

    def further_views(self, transform):
        return [transform.model_copy(update={"size": n, "crop": "resized"}) for n in self.sizes]
"""
MINE = ["method.name=mine", "transform.size=16", "train.batch_size=20"]


@pytest.fixture(autouse=True)
def two_stages(store):
    Path("mine.py").write_text(TWO_STAGES)
    plugins.load(Path("mine.py"))


@pytest.mark.parametrize(
    ("word", "cause"),
    [("method.sizes=[8]", "no smaller view"), ("transform.mixup.probability=1", "mixed images")],
)
def test_views_that_cannot_be_trained_on_are_refused(word, cause):
    with pytest.raises(InputError, match=cause):
        load_recipe("digits/clom", [*MINE, "backbone.name=resnet12", word])


@pytest.mark.parametrize(("sizes", "pixels"), [([16], 20 * 256), ([16, 32], 10 * (256 + 1024))])
def test_a_gpu_is_shared_by_the_largest_stage(sizes, pixels):
    assert pixels_in_flight(load_recipe("digits/clom", [*MINE, f"method.sizes={sizes}"])) == pixels


def test_a_key_that_only_the_further_views_read_is_not_idle():
    assert checked_recipe("digits/clom", [*MINE, "transform.min_area=1"]).transform.min_area == 1
