"""A model that a sweep takes from another run gives the result of a fresh run, bit for bit."""

import json
import os
import shutil
from pathlib import Path

import h5py
import numpy as np
import pytest
from hypothesis import HealthCheck, Phase, example, given, settings
from hypothesis import strategies as st
from safetensors.numpy import load_file

from fscil_tui import api
from fscil_tui.data.fetching.data_folders import DataFolders
from fscil_tui.plugins import REGISTRIES
from fscil_tui.reproduction.planning import plan_suite
from fscil_tui.reproduction.suite import load_suite
from fscil_tui.runner.execution import execute
from fscil_tui.runner.stopping import Stopped
from fscil_tui.store.store import Store
from fscil_tui.sweeps.queueing import enlist
from fscil_tui.sweeps.slurm import _packs
from tests.support import combinations
from tests.support.combinations import DATA, empty_project, make_inputs, some_of, switches, words
from tests.support.helpers import TINY, one_line
from tests.support.photos import save_photos
from tests.support.sweeps import planned

NOSY = """
import zlib
from torch.nn import functional
from fscil_tui.api import Method
from fscil_tui.methods.head import Head, Outcome, class_weights, cosines

class Nosy(Method):
    def build(self, task):
        return NosyHead(task)

class NosyHead(Head):
    def __init__(self, task):
        super().__init__()
        self.scale = 8 + zlib.crc32(repr(task).encode()) % 1000 / 100  # all of the task counts
        self.weight = class_weights(task.base_classes, task.feature_width)

    def forward(self, features, targets):
        scores = cosines(features, self.weight)
        loss = functional.cross_entropy(self.scale * scores, targets.labels)
        return Outcome({"loss": loss}, scores)
"""
METHODS = {
    "baseline": {},
    "frozen": {},
    "nosy": {},
    "clom": {"method.projection_width": 8},
    "fact": {"incremental.name": "fact", "method.mix_after": "'0'"},
    "nc_fscil": {"method.embedding_width": 8, "incremental.name": "nc_fscil"},
    "ctrl": {"method.hidden_width": 8, "method.embedding_width": 8, "incremental.name": "ctrl"},
}
SAME_MODEL = {
    **{f"data.{key}": DATA[key] for key in ("way", "shot", "shot_seed", "spare_images")},
    "incremental.name": ["teen", "ranpac", "finetune"],
    "runtime.previews": [1],
    "features.mirror": [True],
}
OTHER_MODEL = {
    **{f"data.{key}": each for key, each in DATA.items() if f"data.{key}" not in SAME_MODEL},
    "data.root": ["one/more", "other/photos"],
    "transform.pad": [2],
    "runtime.precision": ["bf16"],
    "seed": [1],
}


@pytest.fixture
def inputs(tmp_path, monkeypatch):
    make_inputs(tmp_path, monkeypatch)
    shutil.copytree("one/photos", "one/more")  # the same base classes, and two more novel ones
    for number, split in enumerate(("train", "test")):
        save_photos(f"one/more/{split}", "yz", 8, seed=number, sizes=(10, 16))
    Path("nosy.py").write_text(NOSY)
    monkeypatch.setenv("FSCIL_PLUGINS", f"{tmp_path / 'tiny.py'}:{tmp_path / 'nosy.py'}")
    return tmp_path


def everything(run, number):
    """All that a run keeps of its model, its features and one result, but for times."""
    result = run.result(number).model_dump(exclude={"created", "seconds", "session_seconds"})
    with h5py.File(run.features_file) as file:
        arrays = {key: each[()] for key, each in file.items() if key != "head"}
        arrays |= {key: each[()] for key, each in file["head"].items()} | dict(file.attrs)
    arrays |= dict(np.load(run.details_file(number)))
    arrays |= load_file(run.checkpoint_file) if run.checkpoint_file.exists() else {}
    costs = run.provenance().costs.model_dump(exclude={"training_seconds"})
    records = [result | {"overrides": None}, costs, run.provenance().identity, run.info().setting]
    return records, {key: np.asarray(each).tolist() for key, each in arrays.items()}


def has_trained(run):
    return run.log_file.exists() and "training on" in run.log_file.read_text()


@st.composite
def cases(draw):
    method = draw(st.sampled_from(list(METHODS)))
    own = switches("method", REGISTRIES["method"].load(method)) if method != "nosy" else {}
    shared = draw(some_of(own | switches("train", api.Train) | SAME_MODEL | OTHER_MODEL))
    changes = draw(some_of(SAME_MODEL)) | draw(st.one_of(st.just({}), some_of(OTHER_MODEL, 1)))
    return method, shared, changes


@pytest.mark.slow
@settings(
    max_examples=int(os.environ.get("FSCIL_RECIPES", 15)),
    phases=[Phase.explicit, Phase.generate],
    suppress_health_check=list(HealthCheck),
)
@given(case=cases())
@example(case=("fact", {}, {"data.shot": 1, "data.way": 1}))
@example(case=("fact", {}, {"data.root": "one/more"}))
@example(case=("nc_fscil", {"data.spare_images": 0}, {"data.shot_seed": 1}))
@example(case=("nc_fscil", {}, {"data.root": "one/more"}))
@example(case=("nosy", {}, {"data.shot": 3, "features.mirror": True}))
@example(case=("nosy", {}, {"data.root": "one/more"}))
@example(case=("nosy", {}, {"data.hold_out": 1}))
@example(case=("baseline", {"data.base_shot": 3}, {"data.shot_seed": 1}))
@example(case=("baseline", {"data.spare_images": 2}, {"incremental.name": "finetune"}))
def test_a_reused_model_gives_the_result_of_a_fresh_run(inputs, case):
    method, shared, changes = case
    first = {"data.root": "one/photos", "method.name": method, **METHODS[method]} | shared
    second = ["own/icarl", *words(first | changes)]
    with empty_project(inputs):
        is_stored = combinations.fscil("run", "own/icarl", *words(first), "--name", "first")
        fresh = combinations.fscil("run", *second, "--name", "fresh", "--store", "empty")
        if fresh:
            assert combinations.fscil("sweep", *second, "--name", "s", "--device", "cpu")
            compared = json.loads(combinations.fscil("compare", "s", "--format", "json"))
            name, number = compared["rows"][0]["results"][0].split("@")
            run = Store(Path("store")).run(name)
            assert everything(run, int(number)) == everything(Store(Path("empty")).run("fresh"), 1)
            moves_base = "data.base_shot" in shared or "data.hold_out" in shared
            if is_stored and changes.keys() <= SAME_MODEL.keys() and not moves_base:
                assert name == "first" or not has_trained(run)


@pytest.mark.slow
def test_one_sweep_trains_each_model_once_also_on_two_devices(fscil, store):
    grid = ["digits/baseline", *TINY, "data.shot=1,5,3", "features.mirror=false,true"]
    told = fscil("sweep", *grid, "--seeds", 2, "--device", "cpu,cpu", "--name", "s")
    assert (told.code, "6 cells, 2 trainings, 2 to do" in told.err) == (0, True)
    logs = [run.log_file.read_text() for run in store.runs()]
    assert [sum(words in log for log in logs) for words in ("training on", "caching")] == [2, 4]
    assert fscil("pack", "s/1", "-o", "p.zip").code == fscil("verify", "p.zip").code == 0
    taken = store.find("s/1")
    source = store.run(taken.provenance().model_from.run)
    assert f"model from {source.name}" in one_line(fscil("show", taken.name).out)
    assert taken.provenance().costs.training_seconds == source.provenance().costs.training_seconds
    losses = [[each["loss"] for each in api.history(run.name)] for run in (taken, source)]
    assert losses[0] == losses[1] != []


def test_a_sweep_takes_a_users_run_and_says_so(sweep, trained):
    words = ["digits/clom", *trained.run("clom").info().overrides]
    told = sweep(*words, "data.shot=1,3,5", "incremental.name=class_mean,teen").err
    assert "6 cells, 1 training, 0 to do" in told
    assert "reusing 1 finished run: clom" in sweep(*words, "incremental.name=teen").err
    assert "reusing the model and the features of clom" in told
    assert not any(has_trained(run) for run in trained.runs() if run.name not in ("clom", "ctrl"))


@pytest.mark.parametrize(
    "change",
    ["runtime.deterministic=true", "runtime.report_best_epoch=true", "runtime.previews=1,2"],
)
def test_another_runtime_is_trained_where_it_was_asked_for(trained, change):
    plan = planned(
        trained, *trained.run("clom").info().overrides[:-2], "runtime.precision=fp32", change
    )
    others = [run for name, run in plan.runs.items() if name != "clom"]
    assert others and not any(run.source for run in others)


def test_a_run_trains_if_its_source_is_gone_or_is_another_by_then(fscil, trained):
    (run,) = enlist(trained, planned(trained, *trained.run("clom").info().overrides, "data.shot=1"))
    fscil("stop", run.name)
    shutil.rmtree(trained.run("clom").path)
    trained.run("ctrl").path.rename(trained.run("clom").path)
    assert fscil("resume", run.name).code == 0
    assert (has_trained(run), run.provenance().model_from) == (True, None)


def test_a_slurm_job_has_the_runs_that_take_its_model(store):
    runs = enlist(store, planned(store, *TINY, "data.shot=1,5", seeds=2))
    packs = _packs(runs, 1)
    assert [[name[-2:] for name in pack.names] for pack in packs] == [["s0"] * 2, ["s1"] * 2]
    assert [len(pack.recipes) for pack in packs] == [1, 1]


def test_a_sweep_takes_a_checkpoint(sweep, fscil, trained):
    words = ["digits/clom", *TINY[2:], "--checkpoint", trained.run("clom").checkpoint_file]
    assert fscil("run", *words, "--name", "given").code == 0
    swept = sweep(*words, "data.shot=1,5", "--json")
    assert "the model and the features of given" in swept.err
    assert all("not trained here" in cell["marks"][0] for cell in swept.json()["cells"])


def test_runs_that_wait_for_a_failed_training_do_not_repeat_it(sweep, store):
    words = ["digits/baseline", *TINY, "train.lr=1e30", "data.shot=5,3,1"]
    for _ in range(2):
        told = sweep(*words)
        assert (told.code, told.err.count("it takes the model of")) == (1, 2)
    assert [has_trained(run) for run in store.runs()] == [True, False, False]


def test_a_suite_takes_a_run_of_any_precision_but_copies_only_its_own(trained):
    overrides = trained.run("clom").info().overrides[:-1]  # without its precision
    rows = [
        {"label": label, "recipe": "digits/clom", "overrides": [*overrides, *more]}
        for label, more in {"same": [], "other shots": ["data.shot=1"]}.items()
    ]
    Path("s.yaml").write_text(json.dumps({"description": "", "rows": rows}))
    suite = load_suite("s.yaml")
    plan = plan_suite(trained, suite, suite.rows(), 1, DataFolders(trained.data_folder))
    assert [(name == "clom", run.source) for name, run in plan.runs.items()] == [
        (True, None),
        (False, None),
    ]


def test_a_stopped_run_takes_its_model_once_another_has_finished_it(sweep, store):
    def stop(event):
        if event["kind"] == "train":
            run.stop_file.touch()

    (run,) = enlist(store, planned(store, *TINY, "data.shot=1"))
    with pytest.raises(Stopped):
        execute(store, run, stop)
    api.run("digits/clom", TINY, name="mine", quiet=True)
    assert "0 to do" in sweep("digits/clom", *TINY, "data.shot=1").err
    assert run.checkpoint_file.read_bytes() == store.run("mine").checkpoint_file.read_bytes()
    assert run.log_file.read_text().count("training on") == 1
    assert api.history(run.name) == [each | {"run": run.name} for each in api.history("mine")]
