"""Every way of asking a run to stop leaves it resumable, also in another place."""

import os
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from fscil_tui.runner.execution import execute
from fscil_tui.runner.launching import Launch, create_run
from fscil_tui.runner.stopping import Stopped, noting_signals
from fscil_tui.store.events import EventTail
from tests.support.helpers import FSCIL, TINY, one_line
from tests.support.projects import own_project


def stopped(store, run, kind, ask):
    """Asks at the first event of that kind."""
    with pytest.raises(Stopped):
        execute(store, run, lambda event: ask() if event["kind"] == kind else None)
    assert run.status().state == "stopped"
    return run


@pytest.mark.parametrize("way", ["stop", signal.SIGTERM, signal.SIGHUP])
def test_a_run_stops_between_sessions(fscil, trained, way):
    run = trained.run("ctrl")
    expected = run.result(1).accuracy
    shutil.rmtree(run.path / "results")
    run.events_file.unlink()
    before = signal.signal(signal.SIGHUP, signal.SIG_DFL)  # these tests may run under nohup
    try:
        stopped(
            trained,
            run,
            "session",
            run.stop_file.touch if way == "stop" else lambda: signal.raise_signal(way),
        )
    finally:
        signal.signal(signal.SIGHUP, before)
    assert [event["kind"] for event in EventTail(run.events_file).read()].count("session") == 1
    assert fscil("resume", "ctrl", "--json").json()["accuracy"] == expected


def test_nohup_is_respected():
    before = signal.signal(signal.SIGHUP, signal.SIG_IGN)
    try:
        with noting_signals() as received:
            signal.raise_signal(signal.SIGHUP)
    finally:
        signal.signal(signal.SIGHUP, before)
    assert received == []


@pytest.mark.slow
def test_a_closed_pipe_stops_a_run_at_a_checkpoint(store):
    words = [word.replace("epochs=2", "epochs=9999") for word in TINY]
    command = [*FSCIL, "run", "digits/clom", *words, "--name", "piped", "--device", "cpu"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as process:
        try:
            next(line for line in process.stdout if line.startswith(b"epoch 1/"))
            process.stdout.close()
            assert process.wait(60) == 130
        finally:
            process.kill()
    assert store.run("piped").status().state == "stopped"
    assert store.run("piped").checkpoint_file.exists()


@pytest.fixture
def halfway(store):
    run = create_run(store, Launch(str(own_project("project")), name="own", device="cpu"))
    return stopped(store, run, "train", run.stop_file.touch)


@pytest.mark.parametrize("data", ["moved", "moved/images"])
def test_a_run_on_own_images_resumes_in_their_new_place(fscil, halfway, data):
    os.rename("project", "moved")
    assert "give --data its new place" in one_line(fscil("resume", "own").err)
    assert "from step" in fscil("resume", "own", "--data", data).err
    assert halfway.status().state == "done"


def test_the_fingerprint_decides_between_places(fscil, halfway):
    shutil.copytree("project/images", "backup")
    own_project("project", seed=1)
    for words in ([], ["--data", "project"]):
        assert "began with other data" in fscil("resume", "own", *words).err
    assert fscil("resume", "own", "--data", "backup").code == 0


def test_a_project_that_moved_with_its_store_needs_no_option(fscil, halfway, store):
    shutil.move(store.path, "project")
    os.rename("project", "moved")
    assert fscil("resume", "own", "--store", Path("moved/store")).code == 0
