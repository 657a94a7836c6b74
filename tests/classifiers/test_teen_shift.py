"""TEEN's shift is its authors' for the benchmark: github.com/wangkiw/TEEN."""

import json

import pytest

from fscil_tui import api
from fscil_tui.recipe.loading import load_recipe
from tests.support.helpers import blob_run, marks_of

TEEN = "incremental.name=teen"


@pytest.mark.parametrize(
    ("data", "shift"), [("cifar100", 0.1), ("cub200", 0.5), ("mini_imagenet", 0.5), ("digits", 0.1)]
)
def test_the_default_follows_the_benchmark_and_leaves_no_mark(store, data, shift):
    recipe = load_recipe(f"{data}/baseline", [TEEN])
    assert (recipe.incremental.shift, marks_of(recipe)) == (shift, [TEEN])
    blob_run(store, "a", recipe=f"{data}/baseline")
    assert api.evaluate("a", TEEN)["incremental"]["shift"] == shift
    other = api.evaluate("a", TEEN, f"incremental.shift={0.6 - shift:.1f}")
    assert other["marks"] == [TEEN, f"incremental.shift={0.6 - shift:.1f}"]


def test_an_earlier_result_keeps_its_shift_and_now_says_it(store):
    run = blob_run(store, "a", recipe="cub200/baseline")
    then = api.evaluate("a", TEEN, "incremental.shift=0.1")
    record = json.loads((file := run.path / "results/2.json").read_bytes())
    file.write_text(json.dumps(record | {"overrides": [TEEN], "marks": record["marks"][:1]}))
    api.evaluate("a", TEEN)
    rows = {row["name"]: row["last"] for row in api.compare("a@2", "a@3", published=[])}
    assert rows.keys() == {"a, teen, shift=0.1", "a, teen"}
    assert rows["a, teen, shift=0.1"] == then["last"]
