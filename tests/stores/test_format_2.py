"""The store that version 0.3.0 wrote. Never change it: a later version adds a folder beside it.

`split` went from two seeds to three, with the same `eval` after each, which split its rows. `shots`
was evaluated with another way and with a metric, `drawn` has draws of its own, and `reproduce-pair`
is a suite. tables-of-2c95db5.json holds the rows that `compare` gave in that release.
"""

import json
import shutil
from pathlib import Path

import pytest

from tests.support.photos import contents

HERE = Path(__file__).parent
TABLES = json.loads((HERE / "tables-of-2c95db5.json").read_bytes())


@pytest.fixture(autouse=True)
def old(store):
    shutil.copytree(HERE / "format-2", store.path)
    return store


def rows_of(fscil, name):
    outcome = fscil("compare", name, "--format", "json")
    assert not outcome.err
    return [{key: row[key] for key in TABLES["mine"][0]} for row in outcome.json()["rows"]]


@pytest.mark.parametrize("name", ["mine", "shots", "drawn", "reproduce-pair"])
def test_its_tables_are_the_same(fscil, old, name):
    before = contents(old.path)
    assert rows_of(fscil, name) == TABLES[name]
    assert contents(old.path) == before


def test_its_split_study_is_whole_again(fscil):
    rows = {row["name"]: row["results"] for row in rows_of(fscil, "split")}
    assert (len(TABLES["split"]), [*map(len, rows.values())]) == (4, [3, 3])
    assert rows.keys() == {"baseline, class_mean", "baseline, teen"}
    then = {result for row in TABLES["split"] for result in row["results"]}
    assert {result for results in rows.values() for result in results} == then


def test_its_sweeps_do_not_train_again_and_keep_their_runs_and_evaluations(fscil, old, sweep):
    before = contents(old.runs_folder)
    for name, options in {"split": ["--seeds", 3], "shots": [], "drawn": ["--draws", 2]}.items():
        rows = rows_of(fscil, name)
        assert "0 to do" in sweep(*old.sweep(name).words, *options, "--name", name).err
        assert rows_of(fscil, name) == rows
    assert contents(old.runs_folder) == before


def test_a_new_sweep_takes_its_models_and_features(old, sweep):
    words = [*old.sweep("split").words, "data.shot=2", "--seeds", 3]
    assert "the model and the features of mine," in sweep(*words).err


@pytest.mark.slow
def test_its_pack_verifies_and_its_stopped_run_resumes(fscil, old):
    assert fscil("verify", old.path / "pack.zip").code == 0
    assert fscil("unpack", old.path / "pack.zip", "--store", "new").code == 0
    assert len(fscil("compare", "shots", "--store", "new", "--format", "json").json()["rows"]) == 6
    resumed = fscil("resume", "stopped", "--json")
    assert "from step" in resumed.err
    assert resumed.json()["accuracy"] == pytest.approx(old.run("mine").result(1).accuracy, abs=3)
