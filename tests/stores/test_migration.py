"""Format 1, as each of the three releases wrote it. Never change those folders.

tables-of-7d4897f.json holds the rows that `compare` gave for them in that release.
"""

import json
import shutil
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fscil_tui import api
from fscil_tui.migration import records as migration
from fscil_tui.recipe.layers import flatten
from fscil_tui.recipe.loading import load_recipe
from fscil_tui.recipe.standards import standards_of
from fscil_tui.setting import Setting
from fscil_tui.store.marks import FACTS, Mark
from tests.support.photos import contents

HERE = Path(__file__).parent
TABLES = json.loads((HERE / "tables-of-7d4897f.json").read_bytes())
LATER_KEYS = ("transductive", "unlabelled", "architecture")
THIRD = HERE / "format-1-7d4897f"
HELD_OUT = "digits (4+2 classes, 2-way 5-shot, {} test images) validation"
CORRECTED = {
    "uneven@2": "digits (1/3-way, 4/1-shot) 2-way 1 to 4-shot",  # it was called 4-shot
    "ctrl@4": HELD_OUT.format(12),  # these three shared a table
    "held-out": HELD_OUT.format(156),
    "imported": HELD_OUT.format(156),
}


@pytest.fixture
def third(store):
    shutil.copytree(THIRD, store.path)
    return store


@pytest.mark.parametrize("name", TABLES)
def test_the_tables_are_the_same_except_where_they_were_wrong(fscil, store, name):
    shutil.copytree(HERE / name, store.path)
    before, then = contents(store.path), TABLES[name]["rows"]
    rows = fscil("compare", *TABLES[name]["names"], "--format", "json").json()["rows"]
    assert len(rows) == len(then)
    for row in rows:
        called = row["name"] if row["name"] in then else row["results"][0]  # as it was then
        corrected = CORRECTED.get(called) if name == THIRD.name else None
        expected = then[called] | ({"dataset": corrected} if corrected else {})
        assert expected == {key: row[key] for key in expected} | {"notes": "; ".join(row["notes"])}
    assert contents(store.path) == before


def test_a_run_is_listed_under_the_classifier_that_it_used(store):
    shutil.copytree(HERE / "format-1-v0.2", store.path)
    info = store.run("digits-baseline-20b620806a-s0").info_file
    info.write_text(json.dumps(json.loads(info.read_bytes()) | {"source": "digits/icarl"}))
    recipes = {each["run"]: each["recipe"] for each in api.runs()}
    assert (recipes["icarl"], recipes[info.parent.name]) == ("digits/icarl", "digits/baseline")


def test_only_the_recipe_tells_whether_a_label_means_validation(third):
    for name in ("ctrl", "held-out"):
        file = third.run(name).info_file
        label = {"dataset": "folder:site validation"}
        file.write_text(json.dumps(json.loads(file.read_bytes()) | label))
    assert third.run("ctrl").info().setting == Setting(dataset="folder:site validation")
    assert third.run("held-out").info().setting == Setting(dataset="folder:site", validation=True)


def test_an_export_on_validation_stays_so_and_a_name_does_not_make_one(store):
    api.import_features(THIRD / "held-out.npz", name="old")
    api.import_features(api.export_features("old"), name="new")
    api.import_features(THIRD / "held-out.npz", name="named", dataset="site validation")
    assert [run.info().setting.validation for run in store.runs()] == [True, True, False]


@pytest.mark.slow
def test_its_pack_verifies_and_unpacks(fscil, store):
    assert fscil("verify", THIRD / "pack.zip").code == 0
    assert fscil("unpack", THIRD / "pack.zip").code == 0
    (row,) = api.compare("uneven@2")
    assert row["dataset"] == CORRECTED["uneven@2"]


@pytest.mark.slow
def test_its_stopped_run_resumes_and_its_sweep_does_not_train_again(fscil, third, sweep):
    (kept,), before = third.sweeps(), contents(third.runs_folder)
    assert len(sweep(*kept.words, "--name", kept.name, "--json").json()["cells"]) == 2
    assert contents(third.runs_folder) == before
    resumed = fscil("resume", "stopped", "--json")
    assert "from step" in resumed.err
    assert resumed.json()["accuracy"] == pytest.approx(third.run("ctrl").result(1).accuracy, abs=3)


def test_a_stored_mark_gets_its_keys_role():
    for recipe in map(load_recipe, ["folder/lora", *(n for n in standards_of() if "cub" in n)]):
        for key in flatten(recipe.model_dump(exclude={"runtime", "checkpoint"})):
            if "." in key and key != "data.name" and not key.endswith(LATER_KEYS):
                assert migration.mark(f"{key}=1").role is recipe.role_of(key), key


@pytest.mark.parametrize("key", FACTS)
def test_a_stored_fact_is_read_as_it_was_written(key):
    mark = Mark.of_fact(key, "a (b)" if "{}" in FACTS[key][1] else "")
    assert migration.mark(str(mark)) == mark


COUNTS = st.lists(st.integers(1, 20), max_size=3).map(tuple)


@given(
    st.builds(
        Setting,
        dataset=st.sampled_from(["cub200", "folder:birds", "folder:my birds (old)"]),
        altered=st.sampled_from([None, "4cffda"]),
        base_classes=st.sampled_from([None, 50]),
        base_shot=st.sampled_from([None, 5]),
        sessions_from=st.sampled_from([None, "cub200", "my photos"]),
        way=COUNTS,
        shot=COUNTS,
        shuffled=st.booleans(),
        taught=st.booleans(),
        validation=st.booleans(),
    )
)
def test_a_label_is_read_as_it_was_written(setting):
    assert migration.setting_from_label(setting.label()) == setting
