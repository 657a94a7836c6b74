"""`verify` checks the words that a table would name a pack's rows after."""

import json
import shutil
from pathlib import Path

import pytest

from fscil_tui.reproduction import suite
from tests.support.helpers import TINY, one_line

pytestmark = pytest.mark.slow


def verdict(fscil, name, file, edit):
    """What `verify` says of a pack whose file is edited, after it has passed the honest one."""
    assert fscil("pack", name, "-o", "p.zip", "--anonymous").code == 0
    shutil.unpack_archive("p.zip", "p")
    honest = fscil("verify", "p", "--from", "features")
    assert honest.code == 0, honest.err
    path = next(Path("p").glob(file))
    edit(record := json.loads(path.read_bytes()))
    path.write_text(json.dumps(record))
    outcome = fscil("verify", "p", "--from", "features")
    assert outcome.code == 1
    return one_line(outcome.err)


def swap_rows(record):
    first, second = record["cells"][:2]
    for key in ("values", "recipe", "overrides"):
        first[key], second[key] = second[key], first[key]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["digits/baseline", "digits/clom"], "says digits/clom, and it is baseline on digits"),
        (["digits/baseline", "train.lr=1e-2,0.02"], "another train.lr than it has, which is 0.01"),
        (["digits/baseline", "incremental.name=teen,whitened"], "another incremental.name"),
        (["ours.yaml", "theirs.yaml"], "says theirs.yaml, and its run was made from ours.yaml"),
    ],
)
def test_swapped_rows_of_a_sweep(sweep, fscil, words, message):
    Path("ours.yaml").write_text("extends: digits/clom")
    Path("theirs.yaml").write_text("extends: digits/baseline")
    assert sweep(*words, *TINY, "--name", "s").code == 0
    assert message in verdict(fscil, "s", "sweeps/s.json", swap_rows)


def test_swapped_classifiers_of_an_evaluation(sweep, fscil):
    def swap(record):
        first, second = record["scorings"]
        first["overrides"], second["overrides"] = second["overrides"], first["overrides"]

    sweep("digits/baseline", *TINY, "data.class_seed=0,1", "--name", "s")
    fscil("eval", "s", "incremental.name=teen,whitened")
    assert "another incremental.name" in verdict(fscil, "s", "sweeps/s.json", swap)


def test_swapped_labels_of_a_bundled_suite(fscil, monkeypatch, tmp_path):
    rows = [{"label": f"Rate {lr}", "overrides": [*TINY, f"train.lr={lr}"]} for lr in (0.1, 0.2)]
    for row in rows:
        fscil("run", row.setdefault("recipe", "digits/baseline"), *row["overrides"])
    (tmp_path / "rates.yaml").write_text(json.dumps({"description": "", "rows": rows}))
    monkeypatch.setattr(suite, "BUNDLED", tmp_path)
    assert fscil("reproduce", "rates", "--device", "cpu").code == 0
    told = verdict(fscil, "reproduce-rates", "sweeps/*.json", swap_rows)
    assert "says Rate 0.2, and it is Rate 0.1" in told


@pytest.mark.parametrize(
    ("file", "change", "message"),
    [
        ("run.json", {"source": "digits/icarl"}, "says digits/icarl, and it is digits/baseline"),
        ("run.json", {"overrides": ["train.epochs=9"]}, "another train.epochs"),
        ("results/2.json", {"overrides": ["incremental.name=fecam"]}, "another incremental.name"),
    ],
)
def test_a_runs_own_words(fscil, file, change, message):
    fscil("run", "digits/baseline", *TINY, "--name", "a")
    fscil("eval", "a", "incremental.name=teen")
    assert message in verdict(fscil, "a", f"runs/a/{file}", lambda record: record.update(change))
