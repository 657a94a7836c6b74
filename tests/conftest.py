import json
import os
import shutil
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import settings

from fscil_tui import plugins
from fscil_tui.cli import main
from fscil_tui.report.published import measured
from fscil_tui.runner.execution import execute
from fscil_tui.runner.launching import Launch, create_run
from fscil_tui.store.store import Store
from tests.support import simulated
from tests.support.helpers import QUICK
from tests.support.projects import Package
from tests.support.sweeps import work_in_process

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


def pytest_configure():
    if simulated.RULES:
        simulated.install()


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and not simulated.RULES:
        import torch

        if not torch.cuda.is_available():
            pytest.skip("needs a CUDA device")


@pytest.fixture(autouse=True)
def store(tmp_path, monkeypatch):
    """An empty store, which is also the one that every command finds."""
    monkeypatch.setenv("FSCIL_STORE", str(tmp_path / "store"))
    monkeypatch.setenv("FSCIL_DATA", "")
    monkeypatch.setenv("FSCIL_PLUGINS", "")
    monkeypatch.setenv("COLUMNS", "80")
    monkeypatch.delenv("FORCE_COLOR", raising=False)
    monkeypatch.setattr(measured, "OURS", tmp_path / "ours.csv")  # no test counts on the real rows
    monkeypatch.chdir(tmp_path)
    yield Store(tmp_path / "store")
    plugins.unload_all()


@dataclass
class Outcome:
    code: int
    out: str
    err: str

    def json(self):
        assert self.code == 0, self.err
        return json.loads(self.out)


@pytest.fixture
def fscil(capsys):
    def call(*arguments):
        capsys.readouterr()
        with pytest.raises(SystemExit) as ending:
            main([str(argument) for argument in arguments])
        return Outcome(ending.value.code, *capsys.readouterr())

    return call


@pytest.fixture(scope="session")
def trained_once(tmp_path_factory):
    store = Store(tmp_path_factory.mktemp("trained"))
    for method in ("clom", "ctrl"):
        execute(store, create_run(store, Launch(f"digits/{method}", QUICK, method, "cpu")))
    return store


@pytest.fixture
def trained(trained_once, store):
    """The store, with two short but real runs called `clom` and `ctrl`."""
    shutil.copytree(trained_once.runs_folder, store.runs_folder)
    return store


@pytest.fixture
def hold(tmp_path, monkeypatch):
    """A file. While it exists, runs in other processes train briefly, then wait to be stopped."""
    (file := tmp_path / "hold").touch()
    monkeypatch.setenv("HOLD_FILE", str(file))
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parent / "support/held"), os.pathsep)
    yield file
    file.unlink(missing_ok=True)


@pytest.fixture
def package(tmp_path, monkeypatch):
    installed = Package(tmp_path / "site", monkeypatch)
    yield installed
    installed.forget()


@pytest.fixture
def sweep(fscil, monkeypatch):
    """`fscil sweep` on the CPU, in this process."""
    work_in_process(monkeypatch)
    return lambda *words: fscil("sweep", *words, "--device", "cpu")
