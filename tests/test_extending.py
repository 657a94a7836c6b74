"""The examples of docs/extending.md, as they stand there."""

import re
import shlex
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from tests.support.helpers import QUICK

PAGE = (Path(__file__).parents[1] / "docs/extending.md").read_text(encoding="utf-8")
FILES = dict(re.findall(r"```\w+\n# (\S+)\n(.*?)```", PAGE, re.DOTALL))


@pytest.fixture
def installed(tmp_path, monkeypatch):
    """What installing the package would leave, without the wait for a build."""
    project = tomllib.loads(FILES["pyproject.toml"])["project"]
    info = tmp_path / "site/my_fscil-0.1.dist-info"
    info.mkdir(parents=True)
    (info / "METADATA").write_text(f"Name: {project['name']}\n")
    groups = project["entry-points"].items()
    lines = [f"[{group}]\n{name} = {at}\n" for group, each in groups for name, at in each.items()]
    (info / "entry_points.txt").write_text("".join(lines))
    for name in ("my_classifier.py", "my_method.py"):
        (info.parent / name).write_text(FILES[name], encoding="utf-8")
    monkeypatch.syspath_prepend(info.parent)
    yield
    for name in ("my_classifier", "my_method"):
        sys.modules.pop(name, None)


@pytest.mark.slow
def test_the_examples_as_plug_in_files(fscil, store):
    for name, text in FILES.items():
        Path(name).write_text(text, encoding="utf-8")
    for command in re.findall(r"^fscil (.*)", PAGE, re.MULTILINE):
        quicker = [word for word in QUICK if "epochs" not in word and command.startswith("run")]
        found = fscil(*shlex.split(command), *quicker, "--json").json()
        assert found["accuracy"][0] > 60
        assert found["novel_accuracy"][-1] > 20  # chance is 10
    found = fscil("show", "mine@2", "--json").json()
    assert (found["incremental"]["kept"], found["draws"]["count"]) == (3, 10)
    assert "smoothing: 0.2" in store.run("mine").recipe_file.read_text()
    assert store.run("inverted").result(1).classes == [7, 8, 9, 10]
    assert "two_layers" in [run.info().backbone for run in store.runs()]


def test_the_examples_as_an_installed_package(installed, fscil):
    names = ["method.name=smoothed", "incremental.name=neighbours"]
    shown = fscil("recipes", "show", "digits/clom", *names).out
    assert ("smoothing: 0.1" in shown, "kept: 5" in shown) == (True, True)


@pytest.mark.slow
def test_the_api_example_runs_without_torch():
    script = FILES["pixels.py"] + "import sys; assert 'torch' not in sys.modules"
    command = [sys.executable, "-X", "utf8", "-c", script]
    printed = subprocess.run(command, capture_output=True, encoding="utf-8", check=True).stdout
    last, interval = map(float, printed.split("±"))
    assert last > 70
    assert 0 < interval < 3
