"""The product as users install it: outside the checkout, from a wheel or a git address."""

import ast
import json
import os
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

from fscil_tui import __version__
from fscil_tui.recipe.loading import bundled_names
from fscil_tui.recipe.reference_weights import reference_files
from tests.support.helpers import TINY

CHECKOUT = Path(__file__).parents[1]
POSIX_ONLY = {"fcntl", "grp", "posix", "pty", "pwd", "resource", "syslog", "termios", "tty"}
DASHBOARD = """
import asyncio, pathlib, sys, fscil_tui
from fscil_tui.dashboard.app import Dashboard
from fscil_tui.store.store import Store

async def look():
    async with Dashboard(Store(pathlib.Path("store").absolute())).run_test() as pilot:
        await pilot.press("c")
        print(*(strip.text for strip in pilot.app.screen._compositor.render_strips()))

assert fscil_tui.__file__.startswith(sys.prefix)
asyncio.run(look())
"""


def output(*words, **variables):
    environment = os.environ | {"PYTHONPATH": ""} | variables
    done = subprocess.run(words, capture_output=True, text=True, env=environment, check=False)
    assert done.returncode == 0, done.stderr
    return done.stdout


def borrowing_environment(folder):
    """A new environment with this one's packages, but not with this one's fscil_tui."""
    venv.create(home := folder / "environment", symlinks=True)
    next(home.glob("lib/*/site-packages")).joinpath("borrowed.pth").write_text(
        sysconfig.get_path("purelib")
    )
    return home


@pytest.mark.slow
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_copy_works(source, tmp_path):
    """The dependencies are this environment's, so nothing is downloaded."""
    if source == "git" and not (CHECKOUT / ".git").exists():
        pytest.skip("needs a git checkout")
    pip, offline = [sys.executable, "-m", "pip"], ["--no-deps", "--no-index"]
    origin = f"git+{CHECKOUT.as_uri()}" if source == "git" else CHECKOUT
    output(*pip, "wheel", *offline, "--no-build-isolation", origin)
    home = borrowing_environment(tmp_path)
    python, fscil = home / "bin" / "python", home / "bin" / "fscil"
    output(*pip, "--python", python, "install", *offline, *tmp_path.glob("*.whl"))

    assert output(fscil, "--version") == f"fscil {__version__}\n"
    assert output(fscil, "recipes", "check", *bundled_names()).count(": ok") == len(bundled_names())
    assert "CTRL-FSCIL" in output(fscil, "compare", "--dataset", "cifar100")
    assert "clom-cifar100" in output(fscil, "reproduce", "--list")
    package = next(home.glob("lib/*/site-packages/fscil_tui"))
    assert (package / "report/published/measured.csv").is_file()
    weights = {package / f"recipes/{name}.safetensors": f for name, f in reference_files().items()}
    assert set(package.glob("recipes/*/*.safetensors")) == set(weights)
    for installed, file in weights.items():
        assert installed.read_bytes() == file.read_bytes()
    typed = {
        "_FSCIL_COMPLETE": "complete_bash",
        "COMP_WORDS": "fscil run digits/ct",
        "COMP_CWORD": "2",
    }
    assert output(fscil, **typed).split() == ["digits/ctrl"]
    if source == "wheel":
        assert "harmonic" in output(fscil, "run", "digits/clom", *TINY, "--name", "installed")
        assert "installed" in output(python, "-c", DASHBOARD)
        assert output(fscil, **typed | {"COMP_WORDS": "fscil show in"}).split() == ["installed"]


@pytest.mark.slow
@pytest.mark.skipif(not (CHECKOUT / ".git").exists(), reason="needs a git checkout")
def test_the_colab_notebook_runs_on_the_digits(tmp_path):
    notebook = json.loads((CHECKOUT / "docs/colab.ipynb").read_bytes())
    notebook["cells"][1]["source"] = f"repository, recipe = {str(CHECKOUT)!r}, 'digits/clom'"
    Path("colab.ipynb").write_text(json.dumps(notebook))
    tools = borrowing_environment(tmp_path) / "bin"
    offline = {"PIP_NO_DEPS": "1", "PIP_NO_INDEX": "1", "PIP_NO_BUILD_ISOLATION": "0"}
    execute = "from nbclient.cli import main; main()"
    path = f"{tools}{os.pathsep}{os.defpath}"
    output(tools / "python", "-c", execute, "--inplace", "colab.ipynb", PATH=path, **offline)
    shown = [
        each
        for cell in json.loads(Path("colab.ipynb").read_bytes())["cells"]
        for each in cell.get("outputs", [])
    ]
    text = "".join(line for each in shown for line in each.get("text", []))
    assert not any(words in text for words in ("Traceback", "\x1b[2K"))
    assert "error:" not in text.lower()
    assert all(words in text for words in ("agrees", "session 2", "digits-clom", "packed"))
    assert any("image/png" in each.get("data", {}) for each in shown)


def test_no_module_needs_posix():
    for path in (CHECKOUT / "fscil_tui").rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_bytes())):
            names = [alias.name for alias in node.names] if isinstance(node, ast.Import) else []
            names += [node.module] if isinstance(node, ast.ImportFrom) else []
            assert not POSIX_ONLY.intersection(names), path
