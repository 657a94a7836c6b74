"""Deleting runs, and living with damaged results."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

import fscil_tui
from fscil_tui.store import lifecycle
from tests.support.helpers import blob_run, invented_run, one_line


def test_one_module_writes_a_runs_state():
    package = Path(fscil_tui.__file__).parent
    writes = re.compile(
        r"write\([\w.]*status_file|stop_file\.(touch|unlink)|(?<!generator)\.state(, [\w.]+)* = "
    )
    writers = {
        path.name for path in package.rglob("*.py") if writes.search(path.read_text("utf-8"))
    }
    assert writers == {"lifecycle.py", "run.py"}  # the latter tells a reader that a run has died


@pytest.mark.parametrize(
    ("gone", "other"), [("exp-1", "exp-10"), ("clom", "clom-wide"), ("a", "ab")]
)
def test_a_deleted_name_never_means_another_run(fscil, store, gone, other):
    invented_run(store, gone), invented_run(store, other)
    assert fscil("rm", "--yes", gone).code == 0
    for verb in ("rm", "show"):
        again = fscil(verb, gone)
        assert (again.code, f"{gone} was deleted" in again.err) == (2, True)
    assert store.names() == [other]
    invented_run(store, gone)
    assert (fscil("rm", gone).code, store.names()) == (0, [other])


def test_rm_takes_prefixes_but_not_the_start_of_a_number(fscil, store):
    for name in ("exp-10", "baseline", "wide-run", "clom-ea819-s0"):
        invented_run(store, name)
    assert "exp-10 is another" in fscil("rm", "exp-1").err
    assert fscil("show", "exp-1").code == 0
    assert (fscil("rm", "base", "wide", "clom-ea8").code, store.names()) == (0, ["exp-10"])


def test_rm_last_twice_deletes_one_run(fscil, store):
    for name in "abc":
        invented_run(store, name)
    fscil("rm", "c")
    assert [fscil("rm", "last").code for _ in range(2)] == [0, 2]
    assert fscil("show", "last", "--json").json()["run"] == "a"
    invented_run(store, "d")
    assert (fscil("rm", "last").code, store.names()) == (0, ["a"])


def test_a_damaged_result_leaves_the_others_and_gives_up_its_place_to_no_other_classifier(
    fscil, store
):
    run = blob_run(store, "a")
    own = run.result(1).accuracy
    fscil("eval", "a", "incremental.name=teen")
    (run.path / "results/1.json").write_bytes(b"")
    (run.path / "best_epoch.json").write_bytes(b"")
    for words in (["show", "a@2"], ["show", "a"], ["compare", "a@2"], ["analyze", "a@2"], ["runs"]):
        assert fscil(*words).code == 0, words
    assert "@1 damaged" in one_line(fscil("show", "a").out)
    assert "1.json is damaged" in fscil("show", "a@1").err
    assert "score the run again with: fscil eval a" in one_line(fscil("compare", "a").err)
    assert "left out a" in fscil("compare").err
    resumed = fscil("resume", "a", "--json").json()
    assert (resumed["result"], resumed["accuracy"]) == (3, own)


def test_what_a_killed_command_left_is_deleted_and_a_live_draft_is_not(store):
    info = invented_run(store, "a").info()
    script = (
        "import os, sys; from pathlib import Path; from fscil_tui.store import lifecycle, store\n"
        "own = store.Store(Path(sys.argv[1]))\n"
        "with lifecycle.creating_finished(own, own.run('a').info(), '', 'b'): os._exit(9)"
    )
    (users := store.runs_folder / ".notes").mkdir()
    subprocess.run([sys.executable, "-c", script, store.path])
    assert len([*store.runs_folder.glob(".*")]) == 2
    with lifecycle.creating_finished(store, info, "", "c") as draft:
        invented_run(store, "d")
        assert {*store.runs_folder.glob(".*")} == {users, draft.path}
    assert (store.names(), [*store.runs_folder.glob(".*")]) == (["a", "c", "d"], [users])
