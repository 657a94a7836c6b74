"""A co-author has a run's folder, and not the code that trained it."""

import sys

import pytest

from fscil_tui.runner.execution import execute
from fscil_tui.runner.launching import Launch, create_run
from fscil_tui.runner.stopping import Stopped
from tests.support.helpers import TINY, as_released, blob_run

MINE = ["digits/clom", *TINY, "method.name=mine", "method.scale=2", "--name", "mine"]


@pytest.mark.slow
@pytest.mark.parametrize("change", ["uninstalled", "renamed"])
def test_features_outlive_the_method_that_trained_them(fscil, store, package, change):
    trained = fscil("run", *MINE, "features.layers=[block3]", "--json").json()
    assert "method.scale=2.0" in trained["marks"]
    assert "method.unused=1" not in trained["marks"]
    package.uninstall() if change == "uninstalled" else package.edit("my_method", "scale", "size")
    assert fscil("eval", "mine", "--json").json() == trained | {"result": 2}
    as_released(store.run("mine"))
    assert fscil("eval", "mine", "incremental.parts=[block3]").code == 0
    assert "no part 'x'" in fscil("eval", "mine", "incremental.parts=[x]").err
    for words in (["features", "export", "mine", "f.npz"], ["compare"], ["resume", "mine"]):
        assert fscil(*words).code == 0
    assert "my_method" not in sys.modules


def test_features_outlive_their_classifier(fscil, store, package):
    blob_run(store, "a", overrides=["incremental.name=nearest_mean", "incremental.kept=2"])
    package.edit("my_classifier", "kept", "most")
    found = fscil("eval", "a", "incremental.most=2", "--json").json()
    assert found["accuracy"] == store.run("a").result(1).accuracy
    assert found["warnings"] == ["nearest_mean no longer has the key kept, which the run set to 2"]
    package.uninstall()
    assert fscil("eval", "a").code == 2
    assert fscil("eval", "a", "incremental.name=class_mean").code == 0
    assert fscil("features", "export", "a", "f.npz").code == 0


def test_code_that_changes_during_a_run_is_marked(fscil, store, package):
    run = create_run(store, Launch(MINE[0], MINE[1:-2], "mine", "cpu"))
    with pytest.raises(Stopped):
        execute(store, run, lambda event: run.stop_file.touch() if event["kind"] == "train" else 0)
    package.edit("my_head", "self.scale *", "2 * self.scale *")
    marks = fscil("resume", "mine", "--json").json()["marks"]
    assert marks[-1] == "the method's code changed during the run"
