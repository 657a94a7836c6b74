"""When a repeated sweep may use what is stored, and when it must not."""

import os
import shutil

import pytest

from fscil_tui.sweeps.queueing import enlist
from tests.support.helpers import TINY, as_released, one_line
from tests.support.projects import own_project
from tests.support.sweeps import planned

MINE = ["digits/clom", *TINY, "method.name=mine"]


@pytest.mark.slow
def test_an_edited_classifier_is_scored_again_without_training(sweep, package):
    words = ["digits/clom", *TINY, "incremental.name=nearest_mean", "--json"]
    (before,) = sweep(*words).json()["cells"]
    assert "fewer epochs (2 of 6)" in before["marks"]
    assert "fewer epochs (2 of 6)" in one_line(sweep(*words[:-1]).out)
    package.edit("my_classifier", "-1 *", "+1 *")
    repeated = sweep(*words)
    assert "0 to do" in repeated.err
    assert repeated.json()["cells"][0]["last"]["mean"] < before["last"]["mean"] / 2


@pytest.mark.slow
@pytest.mark.parametrize(
    "edit", [("my_head", "self.scale *", "2 * self.scale *"), ("my_method", "4.0", "8.0")]
)
def test_an_edited_method_or_default_gets_runs_of_its_own(sweep, store, package, edit):
    first = sweep(*MINE, "--json").json()["cells"][0]["runs"]
    assert "0 to do" in sweep(*MINE).err
    package.edit(*edit)
    assert not {*planned(store, *MINE[1:], seeds=2).sweep.run_names} & {*first}


def test_a_run_does_not_train_with_other_code_than_it_is_named_after(fscil, store, package):
    (run,) = enlist(store, planned(store, *MINE[1:]))
    fscil("stop", run.name)
    package.edit("my_head", "self.scale *", "2 * self.scale *")
    assert "changed since a sweep planned" in one_line(fscil("resume", run.name).err)
    assert not run.checkpoint_file.exists()


@pytest.mark.slow
def test_a_sweep_that_did_not_record_its_code_is_not_repeated(sweep, fscil, store, package):
    words = [*MINE, "--name", "old"]
    run = as_released(store.run(sweep(*words, "--json").json()["cells"][0]["runs"][0]))
    run.path.rename(store.run("digits-mine-0123456789-s0").path)
    record = store.path / "sweeps/old.json"
    record.write_text(record.read_text().replace(run.name, "digits-mine-0123456789-s0"))
    assert "did not record their code" in one_line(sweep(*words).err)
    assert store.names() == ["digits-mine-0123456789-s0"]
    assert fscil("compare", "old").code == 0


def test_a_sweeps_run_is_found_by_its_identity_under_any_name_that_a_sweep_gave(store):
    (run,) = enlist(store, planned(store, *TINY))
    run.path.rename(store.run("digits-clom-0123456789-s0").path)
    assert planned(store, *TINY).sweep.run_names == ["digits-clom-0123456789-s0"]
    assert planned(store, *TINY, "runtime.stream=true").sweep.run_names != store.names()


@pytest.mark.slow
def test_a_sweep_finds_its_runs_after_its_project_has_moved(sweep, store):
    own_project("old")
    assert sweep("old/own.yaml").code == 0
    os.rename("old", "new")
    assert "0 to do" in sweep("new/own.yaml").err
    assert "0 to do" in sweep("new/own.yaml", "runtime.previews=1").err
    assert "1 to do" in sweep("new/own.yaml", "runtime.precision=fp16").err


@pytest.mark.slow
def test_a_sweep_over_checkpoints_goes_by_their_content(sweep, trained):
    shutil.copy(trained.run("clom").checkpoint_file, "a.safetensors")
    shutil.copy("a.safetensors", "copy.safetensors")
    words = ["digits/clom", *TINY, "--json"]
    (cell,) = sweep(*words, "checkpoint=a.safetensors").json()["cells"]
    assert "weights from a.safetensors, not trained here" in cell["marks"]
    assert sweep(*words, "checkpoint=copy.safetensors").json()["cells"][0]["runs"] == cell["runs"]
    shutil.copy(trained.run("ctrl").checkpoint_file, "a.safetensors")
    assert planned(trained, *TINY, "checkpoint=a.safetensors").sweep.run_names != cell["runs"]
    assert "is not a file" in sweep(*words, "checkpoint=absent.pth").err
