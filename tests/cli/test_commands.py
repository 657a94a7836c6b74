"""The commands, end to end, on real digits runs."""

import os
import signal
import subprocess
import sys

import pytest

from fscil_tui.data.datasets.digits import Digits
from fscil_tui.store.events import EventTail
from tests.support.helpers import FSCIL, QUICK, invented_run, wait_for

FIGURES = ("accuracy", "base_accuracy", "novel_accuracy", "harmonic_mean", "mean", "last", "drop")


def figures(printed):
    return {key: printed[key] for key in FIGURES}


@pytest.mark.slow
def test_the_demo_learns_and_ends_in_a_table(fscil):
    outcome = fscil("run", "digits/clom")
    assert outcome.code == 0
    assert "novel only" in outcome.out
    assert "epoch 1/" in outcome.err
    assert "img/s" in outcome.err
    assert "preview" in outcome.err
    assert "\x1b" not in outcome.err
    shown = fscil("show", "last", "--json").json()
    assert shown["accuracy"][0] > 85
    assert shown["novel_accuracy"][0] is None
    assert shown["novel_only_accuracy"][-1] > 40  # chance is 25
    assert shown["drop"] == shown["accuracy"][0] - shown["last"]
    assert shown["marks"] == []


@pytest.mark.parametrize("name", ["clom", "ctrl"])
def test_eval_repeats_the_run_without_images_or_backbone(fscil, trained, monkeypatch, name):
    trained.run(name).checkpoint_file.unlink()
    monkeypatch.setattr(Digits, "read", None)
    assert figures(fscil("eval", name, "--json").json()) == figures(
        fscil("show", name, "--json").json()
    )
    assert trained.run(name).result_numbers() == [1, 2]


def test_another_classifier_is_kept_beside_the_headline(fscil, trained):
    other = fscil("eval", "ctrl", "incremental.name=class_mean", "--json").json()
    assert "incremental.name=class_mean" in other["marks"]
    assert fscil("show", "ctrl", "--json").json()["incremental"]["name"] == "ctrl"
    assert figures(fscil("show", "ctrl@2", "--json").json()) == figures(other)
    rows = fscil("compare", "ctrl", "ctrl@2", "--format", "json").json()["rows"]
    assert {row["name"] for row in rows} == {"ctrl", "ctrl, class_mean"}
    assert "cannot change 'train'" in fscil("eval", "ctrl", "train.epochs=1").err


def test_base_only_then_eval_equals_a_whole_run_and_previews_change_nothing(fscil, trained):
    whole = fscil("show", "clom", "--json").json()
    overrides = [word.replace("previews=1", "previews=0") for word in QUICK]
    base = fscil(
        "run", "digits/clom", *overrides, "--base-only", "--device", "cpu", "--json"
    ).json()
    assert (base["accuracy"], base["last"]) == (whole["accuracy"][:1], None)
    assert "base session only" in fscil("compare", "last").out
    assert figures(fscil("eval", "last", "--json").json()) == figures(whole)
    assert fscil("runs", "--json").json()[-1]["last"] == whole["last"]


@pytest.mark.slow
def test_stops_and_kills_do_not_change_the_result(fscil, store, hold):
    words = [word.replace("epochs=3", "epochs=8") for word in QUICK]
    words += ["runtime.checkpoint_seconds=0", "--device", "cpu"]
    unbroken = fscil("run", "digits/clom", *words, "--name", "unbroken", "--json").json()
    run = store.run("broken")

    assert fscil("run", "digits/clom", *words, "--name", "broken", "--detach").out == "broken\n"
    wait_for(run.checkpoint_file.exists)
    assert "already running" in fscil("resume", "broken").err
    assert "stop it first" in fscil("rm", "broken").err
    assert "fscil resume broken" in fscil("stop", "broken").err
    assert "no features yet" in fscil("eval", "broken").err

    for number, state, code in [(signal.SIGINT, "stopped", 130), (signal.SIGKILL, "died", -9)]:
        saved = run.checkpoint_file.stat().st_mtime_ns
        with subprocess.Popen([*FSCIL, "resume", "broken"], stderr=subprocess.DEVNULL) as process:
            wait_for(lambda saved=saved: run.checkpoint_file.stat().st_mtime_ns != saved)
            process.send_signal(number)
        assert (process.returncode, run.status().state) == (code, state)

    assert figures(fscil("resume", "broken", "--json").json()) == figures(unbroken)
    assert len(run.provenance().starts) == 4


def test_resume_rebuilds_damaged_features_but_not_from_other_data(fscil, trained):
    run, before = trained.run("clom"), fscil("show", "clom", "--json").json()
    os.truncate(run.features_file, 1000)
    assert "fscil resume" in fscil("eval", "clom").err
    run.features_file.unlink()
    provenance = run.provenance()
    provenance.model_copy(update={"fingerprints": {"shots": "0"}}).write(run.provenance_file)
    assert "began with other shots" in fscil("resume", "clom").err
    provenance.write(run.provenance_file)
    assert fscil("resume", "clom").code == 0
    assert figures(fscil("eval", "clom", "--json").json()) == figures(before)


def test_the_best_epoch_on_test_data_is_marked_and_never_the_headline(fscil, trained):
    honest = fscil("show", "clom", "--json").json()
    words = [*QUICK, "runtime.report_best_epoch=true", "--device", "cpu", "--json"]
    tempted = fscil("run", "digits/clom", *words).json()
    assert figures(tempted) == figures(honest)
    assert honest["chosen_on_test"] is None
    assert tempted["chosen_on_test"]["accuracy"][-1] >= honest["last"]
    assert 1 <= tempted["chosen_on_test"]["epoch"] <= 3
    for words in (["show"], *(["compare", "--format", f] for f in ("table", "csv", "latex"))):
        assert "chosen on test data" in " ".join(fscil(*words, "last").out.split())


def test_a_diverging_run_fails_with_its_cause(fscil, store):
    outcome = fscil("run", "digits/clom", *QUICK, "train.lr=1e12")
    assert (outcome.code, outcome.out) == (1, "")
    assert "loss became nan" in outcome.err
    assert "loss became nan" in fscil("show", "last", "--json").json()["message"]
    assert EventTail(store.find("last").events_file).read()[-1]["state"] == "failed"


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["train.epoch=1"], "did you mean 'train.epochs'"),
        (["--device", "gpu"], "is not a device"),
        (["--device", "cuda:99"], "not available here"),
        (["--data", "nowhere"], "does not exist"),
        (["--seed", "-1"], "seed: should be greater"),
    ],
)
def test_bad_input_exits_2_and_leaves_no_run(fscil, store, words, cause):
    outcome = fscil("run", "digits/clom", *words)
    assert (outcome.code, store.names()) == (2, [])
    assert cause in outcome.err


def test_a_result_names_the_published_row_beside_it(fscil, store):
    invented_run(store, "mine", "cifar100/cec")
    assert "paper: CEC on ResNet-20, from CTRL-FSCIL paper, Table I." in fscil("show", "mine").out


def test_runs_lists_and_rm_removes_even_damaged_runs(fscil, store):
    invented_run(store, "[bold]good")
    (store.runs_folder / "rubble").mkdir()
    listing = " ".join(fscil("runs").out.split())
    assert "[bold]good cifar100 standard clom done 74.00 49.00 60.22" in listing
    assert "rubble damaged" in listing
    assert fscil("rm", "rubble", "nothing").code == 2
    assert len(store.names()) == 2
    assert fscil("rm", "rubble", "[bold]").code == 0
    assert os.listdir(store.runs_folder) == []


def test_the_store_can_be_named_before_or_after_the_verb(fscil, store, monkeypatch):
    invented_run(store, "here")
    monkeypatch.setenv("FSCIL_STORE", "elsewhere")
    assert fscil("runs", "--json").json() == []
    assert "here" in fscil("runs", "--store", store.path).out
    assert "here" in fscil("--store", store.path, "runs").out


def test_output_is_utf8_in_any_locale(store):
    invented_run(store, "mine")
    words = [*FSCIL, "compare", "--format", "markdown"]
    printed = subprocess.check_output(words, env=os.environ | {"PYTHONIOENCODING": "ascii"})
    assert "Δ last" in printed.decode()


@pytest.mark.slow
def test_reading_commands_never_import_torch(trained):
    script = """
import sys
from fscil_tui.cli import main
for line in ["--help", "run --help", "recipes list", "recipes show cifar100/ctrl", "runs",
             "compare", "compare --dataset cifar100 --format latex", "show ctrl", "eval clom"]:
    try:
        main(line.split())
    except SystemExit as ending:
        assert ending.code == 0, line
    assert "torch" not in sys.modules, line
"""
    process = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert process.returncode == 0, process.stderr
