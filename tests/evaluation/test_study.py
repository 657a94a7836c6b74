import csv
import shutil
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

from fscil_tui import api
from tests.support.helpers import QUICK, TINY, blob_run, one_line

WORDS = ["digits/baseline", *TINY[:3], "data.spare_images=5", TINY[4], "--seeds", 2, "--name", "s"]


@pytest.mark.slow
def test_a_study_is_its_evaluations_one_by_one(sweep, fscil, store):
    assert sweep(*WORDS).code == 0
    study = ["eval", "s", "incremental.name=class_mean,teen", "--draws", 5]
    assert fscil(*study).code == 0
    counts = [run.result_numbers() for run in store.runs()]
    assert (fscil(*study).code, sweep(*WORDS).code) == (0, 0)
    assert [run.result_numbers() for run in store.runs()] == counts == [[1, 2, 3]] * 2

    options = ["--metric", "last,novel,forgetting,flops", "--against", "teen", "--format", "json"]
    rows = {row["name"]: row for row in fscil("compare", "s", *options).json()["rows"]}
    ours, theirs = rows.pop("baseline, class_mean"), rows.pop("baseline, teen")
    assert not rows
    alone = {
        name: [api.evaluate(run.name, f"incremental.name={name}", draws=5) for run in store.runs()]
        for name in ("class_mean", "teen")
    }

    def last(name, key):
        return np.array([each[key][-1] for each in alone[name]])

    assert ours["last_novel_accuracy"] == pytest.approx(last("class_mean", "novel_accuracy").mean())
    gains = last("class_mean", "accuracy") - last("teen", "accuracy")
    assert ours["last_gain"] == pytest.approx(gains.mean())
    assert ours["last_forgetting_gain"] == theirs["last_forgetting"] - ours["last_forgetting"]
    assert ours["paired"]["against"] == theirs["name"]
    assert ours["paired"]["differences"]["last"]["mean"] == pytest.approx(gains.mean())
    interval = stats.t.ppf(0.975, 1) * stats.sem(gains)
    assert ours["paired"]["by_seed"]["last"]["interval"] == pytest.approx(interval)

    assert [row["draws"] for row in api.study("s")] == [None]
    tuning = fscil("eval", "s", "incremental.name=teen", "incremental.alpha=0.1,0.5")
    assert (tuning.code, "only incremental.name" in tuning.err) == (2, True)


@pytest.mark.slow
def test_a_sweep_takes_draws(sweep, store):
    cells = sweep(*WORDS, "incremental.name=class_mean,teen", "--draws", 3, "--json").json()[
        "cells"
    ]
    assert len(cells) == 2
    assert [row["draws"] for row in api.compare("s")] == [3, 3]
    assert "afterwards run" in sweep("digits/finetune", "--draws", 3).err


def test_one_runs_results_are_named_by_what_differs(trained, fscil):
    rows = fscil("eval", "clom", "incremental.name=teen,whitened", "--json").json()["rows"]
    assert {row["name"]: row["results"] for row in rows} == {
        "clom, teen": ["clom@2"],
        "clom, whitened": ["clom@3"],
    }
    names = [row["name"] for row in api.compare("clom", "clom@2", labels={"clom": "Ours"})]
    assert sorted(names) == ["Ours", "clom, teen"]


TUNED = """
from fscil_tui.classifiers.teen import Teen

class Tuned(Teen):
    alpha: float = 1.0
"""
FROZEN = ["method.name=frozen"]


def settings_by_name(run):
    return {each.incremental["name"]: each.incremental for each in run.results().values()}


def test_each_classifier_gets_the_keys_that_are_its_own(fscil, store):
    Path("tuned.py").write_text(TUNED)
    run = blob_run(store, "a")
    words = ["a", "incremental.name=tuned,teen,class_mean", "--plugin", "tuned.py"]
    keys = ["incremental.alpha=3", "incremental.teen.shift=0.3"]
    rows = fscil("eval", *words, *keys, "--json").json()["rows"]
    assert {row["name"] for row in rows} == {
        "a, tuned, alpha=3",
        "a, teen, shift=0.3",
        "a, class_mean",
    }
    own = settings_by_name(run)
    assert (own["tuned"]["alpha"], own["tuned"]["shift"], own["teen"]["shift"]) == (3, 0.1, 0.3)
    for key, message in {
        "incremental.shift=0.3": "say which, as in incremental.tuned.shift",
        "incremental.alfa=3": "did you mean 'alpha'",
        "incremental.alpha=1,2": "a grid on the test images",
        "incremental.teen.shift=0,1": "a grid on the test images",
    }.items():
        assert message in one_line(fscil("eval", *words, key).err)
    assert "a grid on the test" in one_line(fscil("eval", "a", "incremental.name=teen,'teen'").err)
    assert run.result_numbers() == [1, 2, 3]


def test_a_sweep_has_blanks_for_the_keys_of_other_classifiers(sweep, trained):
    words = ["digits/clom", *QUICK, "incremental.name=teen,class_mean", "incremental.shift=0.2,0.4"]
    lines = list(csv.reader(sweep(*words, "--format", "csv").out.splitlines()))
    assert [line[:2] for line in lines[1:]] == [
        ["teen", "0.2"],
        ["teen", "0.4"],
        ["class_mean", ""],
    ]
    assert sweep(*words).code == 0


def test_a_grid_on_one_run_is_a_sweep(fscil, store):
    run = blob_run(store, "a", overrides=FROZEN)
    grid = ["eval", "a", "incremental.name=teen", "--hold-out", 2, "--name", "g"]
    assert fscil(*grid, "incremental.shift=0,0.5").code == 0
    assert fscil(*grid, "incremental.shift=0,0.5,1", "--json").json()["sweep"] == "g"
    assert run.result_numbers() == [1, 2, 3, 4]
    assert "not lose any" in one_line(fscil(*grid, "incremental.shift=0.2,1").err)
    assert "by incremental.shift" in one_line(fscil("plot", "g", "--kind", "sweep").err)
    assert fscil("eval", "g", "--draws", 3).code == 0
    rows = api.compare("g")
    assert {row["name"] for row in rows} == {f"a, teen, shift={s}, 3 draws" for s in (0, 0.5, 1)}
    assert {(row["dataset"].split()[-1], row["draws"]) for row in rows} == {("validation", 3)}
    fscil("pack", "g", "-o", "g.zip")
    fscil("unpack", "g.zip", "--store", "other")
    assert api.compare("g", store="other") == rows
    assert (fscil("rm", "sweep:g").code, store.sweeps(), store.names()) == (0, [], ["a"])


def test_a_sweep_gains_rows_and_keeps_its_classifiers(sweep, fscil, trained):
    words = ["digits/clom", *QUICK, "--name", "s"]
    sweep(*words, "data.shot=5")
    fscil("eval", "s", "incremental.name=teen", "--draws", 3)
    assert sweep(*words, "data.shot=5,2").code == 0
    told = one_line(fscil("compare", "s").err)
    assert (
        "1 of its 2 results; for the rest, run: fscil eval s incremental.name=teen --draws 3"
        in told
    )
    assert fscil("eval", "s", "incremental.name=teen", "--draws", 1000, "--shot", 99).code == 2
    fscil("eval", "s", "incremental.name=teen", "--draws", 3)
    assert [row["draws"] for row in api.compare("s")] == [3, 3]


def test_a_run_that_only_has_the_name_of_a_sweeps_run_is_not_its(sweep, fscil, trained):
    sweep("digits/clom", *QUICK, "--name", "s")
    (row,) = api.compare("s")
    trained.run("clom").path.rename(trained.run("renamed").path)
    trained.run("ctrl").path.rename(trained.run("clom").path)
    assert (row["runs"], api.compare("s")[0]["runs"]) == (["clom"], ["renamed"])
    assert (row["name"], api.compare("s")[0]["name"]) == ("clom", "clom")
    assert (fscil("rm", "s/1").code, trained.names()) == (2, ["clom", "renamed"])


def test_an_edited_metric_is_measured_once_more(sweep, fscil, trained):
    sweep("digits/clom", *QUICK, "--name", "s")
    text = "from fscil_tui.api import Metric\nclass Fixed(Metric):\n    words = 'fixed'\n"
    for value in (1, 2):
        Path("m.py").write_text(f"{text}    def measure(self, *given): return {value}")
        for _ in range(2):
            shown = fscil("eval", "s", "--metric", "fixed", "--plugin", "m.py", "--json")
            assert [row["last_fixed"] for row in shown.json()["rows"]] == [value]
        assert len(trained.run("clom").result_numbers()) == 1 + value


def test_a_run_whose_classifier_is_refused_keeps_its_features(sweep, fscil, store):
    words = ["digits/baseline", *TINY[2:], *FROZEN]
    refused = ["incremental.unlabelled=1"]  # there are no spare images
    told = fscil("run", *words, *refused, "--name", "a")
    assert (told.code, "a keeps its features" in told.err) == (2, True)
    with pytest.raises(api.InputError, match="b keeps its features"):
        api.run(*words, *refused, name="b", quiet=True)
    assert fscil("eval", "a", "incremental.unlabelled=0").code == 0
    assert sweep(*words, *refused, "--name", "bad").code == 1
    assert sweep(*words, "--json").json()["cells"][0]["finished"] == 1
    assert sum("caching" in run.log_file.read_text() for run in store.runs()) == 2


def test_a_grid_on_held_out_classes_never_reaches_the_test_images(sweep, fscil, store):
    grid = ["incremental.name=teen", "incremental.shift=0,0.5"]
    blob_run(store, "held", overrides=["data.hold_out=2"])
    assert fscil("eval", "held", *grid, "--name", "g").code == 0
    shutil.rmtree(store.run("held").path)
    run = blob_run(store, "held")
    assert (fscil("eval", "g").code, run.result_numbers()) == (2, [1])
    assert ("deleted its grid g" in fscil("rm", "held").err, store.sweeps()) == (True, [])

    words = ["digits/baseline", *TINY, "--name", "s"]
    sweep(*words, "data.hold_out=2")
    assert fscil("eval", "s", *grid).code == 0
    assert "cannot gain rows on the test images" in one_line(
        sweep(*words, "data.hold_out=2,null").err
    )
    assert sweep(*words, "data.hold_out=2,1").code == 0


def test_a_missing_plug_in_is_named_before_its_keys(fscil, store):
    Path("tuned.py").write_text(TUNED)
    blob_run(store, "a")
    words = ["eval", "a", "incremental.name=teen,tuned", "incremental.tuned.alpha=2"]
    assert fscil(*words, "--plugin", "tuned.py").code == 0
    assert "Add --plugin" in one_line(fscil(*words).err)
    own = api.evaluate("a", "incremental.name=teen", "incremental.teen.shift=0.3")
    assert own["incremental"]["shift"] == 0.3
