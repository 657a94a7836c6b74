"""Requeued jobs, and the homes, disks and users that clusters and containers have."""

import errno
import fcntl
import json
import os
import pwd
import shutil
import signal
import subprocess
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import load_file

from fscil_tui import api
from fscil_tui.doctor import devices
from fscil_tui.runner.execution import execute
from fscil_tui.runner.launching import Launch, create_run
from fscil_tui.runner.stopping import Stopped
from fscil_tui.training import device
from tests.support.helpers import FSCIL, TINY, blob_run, one_line
from tests.support.projects import own_project

JOB = ["run", "digits/clom", *TINY, "--name", "job"]


def warned(store, recipe, *keys):
    """A run called job, which has got Slurm's warning after its first epoch."""
    run = create_run(store, Launch(str(recipe), keys, "job", "cpu"))
    with pytest.raises(Stopped):
        execute(store, run, lambda e: e["kind"] == "train" and signal.raise_signal(signal.SIGUSR1))
    assert (run.status().state, run.checkpoint_file.exists()) == ("stopped", True)
    return run


@pytest.mark.slow
def test_a_requeued_job_goes_on_and_ends_as_an_unbroken_one(fscil, store):
    run, unbroken = warned(store, "digits/clom", *TINY), fscil(*JOB[:-1], "whole", "--json")
    again = fscil(*JOB, "--json")
    assert ("going on" in again.err, "from step" in again.err) == (True, True)
    assert again.json()["accuracy"] == unbroken.json()["accuracy"]
    np.testing.assert_equal(*(load_file(r.checkpoint_file) for r in (run, store.run("whole"))))
    done = fscil(*JOB, "--json")
    assert (done.json(), "training on" in done.err) == (again.json(), False)
    assert api.run("digits/clom", *TINY, name="job", quiet=True) == again.json()
    assert fscil(*JOB, "--detach", "--json").json() == {"run": "job", "state": "done"}
    assert (run.result_numbers(), run.status().state) == ([1], "done")


@pytest.mark.parametrize(
    ("words", "named"),
    [
        (["train.lr=0.01"], "train.lr"),
        (["--seed", "1"], "seed"),
        (["incremental.name=teen"], "incremental.name"),
        (["runtime.precision=fp16"], "runtime.precision"),
        (["--base-only"], "--base-only"),
    ],
)
def test_another_experiment_does_not_take_the_name(fscil, store, words, named):
    before = warned(store, "digits/clom", *TINY).checkpoint_file.read_bytes()
    refused = fscil(*JOB, *words)
    assert (refused.code, f"differs in {named}" in refused.err) == (2, True)
    assert store.run("job").checkpoint_file.read_bytes() == before


def test_a_stored_job_goes_on_with_a_key_that_does_nothing(fscil, store):
    warned(store, "digits/clom", *TINY, "train.decay=0.5")
    assert fscil(*JOB, "train.decay=0.5").code == 0


def test_a_jobs_images_may_move_but_not_change(fscil, store):
    warned(store, recipe := own_project("project"))
    shutil.move("project/images", "scratch")
    own_project("project", seed=1)
    assert "differs in its images" in fscil("run", recipe, "--name", "job").err
    assert fscil("run", recipe, "data.root=scratch", "--name", "job").code == 0
    assert "differs in its images" in fscil("run", recipe, "--name", "job").err


def test_a_finished_run_of_edited_code_is_not_passed_off_as_todays(fscil):
    source = (
        "from fscil_tui.methods.baseline import Baseline\nclass Mine(Baseline):\n    x: int = 0\n"
    )
    words = [*JOB, "method.name=mine", "--plugin", "mine.py"]
    Path("mine.py").write_text(source)
    assert fscil(*words).code == 0
    Path("mine.py").write_text(f"{source}    def passes_per_view(self): return 2\n")
    assert "differs in its code" in fscil(*words).err


@pytest.mark.slow
def test_a_run_and_the_doctor_need_no_home_to_write_to():
    Path("home").touch()  # nothing can be made under a file, not even by root
    unset = ("XDG_CACHE_HOME", "TORCHINDUCTOR_CACHE_DIR")
    own = {name: value for name, value in os.environ.items() if name not in unset}
    for words in (JOB, ["doctor"]):
        done = subprocess.run([*FSCIL, *words], env=own | {"HOME": os.path.abspath("home")})
        assert done.returncode == 0


def test_a_file_error_is_not_blamed_on_torch(monkeypatch):
    def denied(name, setting):
        raise PermissionError(errno.EACCES, "Permission denied", "/cache")

    monkeypatch.setattr(devices, "_trainer", denied)
    found = devices.checked("cpu", compile_it=False)
    assert (found.state, "/cache" in found.text, "torch" in found.hint) == ("problem", True, False)


def test_a_disk_without_locks_is_named_by_a_run_and_by_the_doctor(fscil, store, monkeypatch):
    def refuse(*arguments):
        raise OSError(errno.ENOLCK, os.strerror(errno.ENOLCK))

    blob_run(store, "earlier")
    monkeypatch.setattr(fcntl, "flock", refuse)
    refused = fscil(*JOB)
    assert (refused.code, store.names()) == (2, ["earlier"])
    assert "without file locks" in refused.err
    assert "--store" in refused.err
    assert fscil("compare", "earlier").code == 0
    findings = json.loads(fscil("doctor", "--json").out)["findings"]
    assert [each["state"] for each in findings if each["subject"] == "store"] == ["problem"]


def test_a_user_without_an_account_or_a_home_can_pack_anonymously(fscil, store, monkeypatch):
    blob_run(store, "one")
    for name in ("USER", "LOGNAME", "LNAME", "USERNAME", "HOME", "XDG_CACHE_HOME"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr(pwd, "getpwuid", {}.__getitem__)
    assert fscil("pack", "one", "-o", "one.zip", "--anonymous").code == 0
    device.keep_compiled_code()
    assert not Path("~").exists()


@pytest.mark.slow
def test_figures_ignore_the_backend_that_a_notebook_exports(store):
    blob_run(store, "one")
    inline = os.environ | {"MPLBACKEND": "a backend that only the kernel has"}
    assert subprocess.run([*FSCIL, "plot", "one", "-o", "one.png"], env=inline).returncode == 0


def test_the_log_and_the_doctor_have_the_whole_chain_of_a_failed_capture(fscil, store, monkeypatch):
    def capture(works):
        try:
            raise RuntimeError("operation not permitted when stream is capturing\nand its advice")
        except RuntimeError:
            raise RuntimeError("operation failed due to a previous error") from None

    monkeypatch.setitem(device.KINDS, "cpu", replace(device.KINDS["cpu"], capture=capture))
    sessions = ["incremental.train.epochs=1", "data.way=4"]
    done = fscil("run", "digits/finetune", *TINY, *sessions, "--name", "a", "--device", "cpu")
    assert "not permitted when stream is capturing; then" in one_line(done.err)
    log = store.run("a").log_file.read_text()
    assert log.count("\nand its advice") == 2  # in base training, and in the session
    assert all(words in log for words in ("in capture", "torch=", "digits/finetune train.epochs"))
    assert "and its advice" in devices.checked("cpu", compile_it=False).details["tracebacks"][0]
