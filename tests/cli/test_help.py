"""The help, its examples, and the style of errors."""

import re
import shlex
from pathlib import Path

import pytest
import typer
from PIL import Image

from fscil_tui.cli import app
from fscil_tui.cli.examples import EXAMPLES
from tests.support.helpers import invented_run
from tests.support.sweeps import work_in_process


def command_paths(group=None, start="fscil"):
    for name, command in (group or typer.main.get_command(app)).commands.items():
        is_group = hasattr(command, "commands")
        yield from command_paths(command, f"{start} {name}") if is_group else [f"{start} {name}"]


def test_every_commands_help_has_an_example_and_nothing_of_python(fscil):
    assert sorted(EXAMPLES) == sorted(command_paths())
    for path, examples in EXAMPLES.items():
        text = fscil(*path.split()[1:], "--help").out
        assert all(each.startswith(path) and each in text for each in examples)
        assert not re.search(r"<\w+|\]\.\.\.\]|\w-\n", text)
        assert max(map(len, text.splitlines()[1:])) <= 80, path
    assert re.search(r"--detach +Go on", fscil("run", "--help").out)
    assert "last_harmonic_mean" in fscil("eval", "--help").out


def test_the_help_starts_with_four_commands(fscil):
    first = fscil("--help").out.partition("Start here:")[2].partition("\n\n")[0]
    assert re.findall(r"(?m)^  (\w+)", first) == ["run", "dashboard", "eval", "compare"]


@pytest.mark.slow
def test_the_examples_work_one_after_the_other(fscil, monkeypatch):
    for module in ("onnxruntime", "tensorboard"):
        pytest.importorskip(module)
    work_in_process(monkeypatch)
    for number in range(5):
        Path("photos/grey").mkdir(parents=True, exist_ok=True)
        Image.new("RGB", (8, 8), (40 * number,) * 3).save(f"photos/grey/{number}.png")
    for path, examples in EXAMPLES.items():
        for example in examples if path != "fscil dashboard" else ():  # that has its own test
            outcome = fscil(*shlex.split(example)[1:])
            assert outcome.code == 0, f"{example}: {outcome.err}"


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("runs --colour", "no such option: --colour\n`fscil runs --help`"),
        ("run", "missing argument 'RECIPE'"),
        ("eval one --rank-by best", "invalid value for '--rank-by': 'best' is not one of"),
    ],
)
def test_typers_errors_read_as_ours_do(fscil, words, cause):
    outcome = fscil(*words.split())
    assert (outcome.code, outcome.err[: len(cause) + 7]) == (2, f"error: {cause}")


def test_a_damaged_record_is_named_without_pydantics_words(fscil, store):
    file = invented_run(store, "one").path / "results" / "1.json"
    draws = '"draws": {"seed": 0, "shuffle_classes": false, "pool": 9, "fingerprint": "", '
    draws += '"intervals": {}, "last": [1, 2], "mean": [], "last_harmonic_mean": []}'
    file.write_text(file.read_text().replace('"draws": null', draws))
    assert "(draws: its lists differ in length)" in fscil("show", "one@1").err


@pytest.mark.slow
@pytest.mark.parametrize("words", ["eval clom teen", "eval clom lr", "data show digits shots"])
def test_the_override_that_an_error_suggests_is_taken(fscil, trained, words):
    *command, _ = words.split()
    suggested = fscil(*words.split()).err.split()[-1]
    assert fscil(*command, suggested).code == 0


def test_a_suggested_command_names_the_store(fscil, store, monkeypatch):
    invented_run(store, "one")
    (store.run("one").path / "results" / "1.json").write_text("{")
    monkeypatch.setenv("FSCIL_STORE", "elsewhere")
    error = fscil("mistakes", "one", "--store", store.path).err
    assert error.endswith(f"fscil eval one --store {store.path}\n")
