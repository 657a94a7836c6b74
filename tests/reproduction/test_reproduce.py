import csv
import json
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import pytest
from rich.console import Console

from fscil_tui.bench.trials import Timing
from fscil_tui.data.datasets.digits import Digits
from fscil_tui.report.published import measured
from fscil_tui.report.published.measured import Measured, merge_measured, read_measured
from fscil_tui.reproduction import expected_time
from fscil_tui.reproduction.suite import load_suite
from fscil_tui.reproduction.tables import Outcome, terminal_table
from tests.support.helpers import TINY, as_released, invented_run, one_line
from tests.support.sweeps import work_in_process

SUITE = f"""
description: Two short runs
source: A made-up paper
rows:
  - label: "=short [b]CLOM"
    recipe: digits/clom
    overrides: {json.dumps(TINY)}
    paper: {{last: 50}}
  - label: with TEEN
    recipe: digits/clom
    overrides: {json.dumps([*TINY, "incremental.name=teen"])}
"""


@pytest.fixture
def reproduce(fscil, monkeypatch):
    Path("short.yaml").write_text(SUITE)
    work_in_process(monkeypatch)
    monkeypatch.setattr(expected_time, "timing_process", lambda: ThreadPoolExecutor(1))
    monkeypatch.setattr(expected_time, "TRIAL_SECONDS", 0.01)
    monkeypatch.setattr(expected_time, "_TIMINGS", {})
    return lambda *words: fscil("reproduce", "short.yaml", "--device", "cpu", *words)


@pytest.mark.slow
def test_it_reuses_a_released_run_trains_the_rest_and_keeps_the_rows(fscil, reproduce, store):
    words = ["digits/clom", *TINY, "--device", "cpu", "--json"]
    fscil("run", *words, "train.lr=0.1", "--name", "other settings")
    own = fscil("run", *words, "runtime.report_best_epoch=true", "--name", "mine").json()
    as_released(store.run("mine"))

    first = reproduce("--json")
    assert one_line(first.err).startswith("nothing is left to train")
    short, teen = first.json()["rows"]
    assert (short["runs"], teen["runs"], len(store.names())) == (["mine"], ["mine"], 2)
    assert short["difference"]["last"] == own["last"] - 50
    assert (teen["paper"]["last"], teen["difference"]["last"]) == (None, None)

    wider = reproduce("--seeds", 2)
    assert wider.err.index("expected time: about") < wider.err.index("2 trainings, 1 to do")
    assert "=short [b]CLOM" in wider.out
    assert "chosen on test data" in one_line(wider.out)
    lines = list(csv.DictReader((store.path / "measured.csv").read_text().splitlines()))
    assert [(line["label"], line["seed"]) for line in lines] == [
        (label, seed) for seed in "01" for label in ("'=short [b]CLOM", "with TEEN")
    ]
    line = lines[0]
    assert [float(line[f"s{n}"]) for n in range(3)] == pytest.approx(own["accuracy"], abs=1e-4)
    assert float(line["harmonic_mean"]) == pytest.approx(own["harmonic_mean"][-1], abs=1e-4)
    assert line["marks"] == "; ".join(own["marks"])
    assert line["command"].endswith("runtime.report_best_epoch=true --seed 0")
    assert ("torch " in line["versions"], "thread" in line["hardware"]) == (True, True)


def test_a_dry_run_scales_one_timing_and_starts_nothing(reproduce, store, monkeypatch):
    trials = []
    timing = Timing(start_up=5, images_per_second=12, epoch=6, features=2, sessions=1)
    monkeypatch.setattr("fscil_tui.bench.timing.measure", lambda t: trials.append(t) or timing)
    found = reproduce("--dry-run", "--seeds", 3, "--json").json()
    # Two epochs of 6 x 12 images take 12 s. The two rows share their three runs.
    assert (found["expected_seconds"], len(trials)) == (5 + 3 * (12 + 2 + 1), 1)
    assert found["expected"] == {"runs": 3, "seconds": 50, "untimed": {}, "devices": ["cpu"]}
    assert (store.names(), found["rows"][0]["ours"]["last"]) == ([], None)


def test_a_dry_run_on_an_altered_copy_says_so_and_shows_no_paper(reproduce, monkeypatch):
    timing = Timing(start_up=5, images_per_second=12, epoch=6, features=2, sessions=1)
    monkeypatch.setattr("fscil_tui.bench.timing.measure", lambda trial: timing)
    original = reproduce("--dry-run", "--json")
    assert (original.json()["rows"][0]["paper"]["last"], "original" in original.err) == (50, False)
    assert "Sources:" in reproduce("--dry-run").out

    read = Digits.read
    monkeypatch.setattr(Digits, "read", lambda *given: replace(read(*given), altered="abcdef"))
    altered = reproduce("--dry-run", "--json")
    assert one_line(altered.err).count("digits: these are not the original images") == 1
    assert altered.json()["rows"][0]["paper"]["last"] is None
    assert "Sources:" not in reproduce("--dry-run").out


@pytest.mark.slow
def test_a_failed_row_is_named_after_the_others_are_kept(reproduce, monkeypatch):
    timing = Timing(start_up=0, images_per_second=1, epoch=1)
    monkeypatch.setattr("fscil_tui.bench.timing.measure", lambda trial: timing)
    Path("short.yaml").write_text(SUITE.replace("incremental.name=teen", "train.lr=1e30"))
    outcome = reproduce("-o", "out/rows.csv")
    assert (outcome.code, "not run here" in outcome.out, "failed" in outcome.err) == (1, True, True)
    assert [line.label for line in read_measured(Path("out/rows.csv"))] == ["=short [b]CLOM"]


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("recipe: digits/clom", "recipe: digits/clon", "row 1: 'digits/clon' is neither"),
        ("last: 50", "lst: 50", "row 1: paper.lst: unknown key; did you mean 'paper.last'"),
        ("paper: {last: 50}", "published: CLOM", "digits has no published row"),
        ("with TEEN", '"=short [b]CLOM"', "row 2: its label is an earlier row's"),
        ("rows:", "row:", "rows: is required"),
    ],
)
def test_a_bad_suite_is_refused(reproduce, store, old, new, cause):
    Path("short.yaml").write_text(SUITE.replace(old, new))
    refused = reproduce()
    assert (refused.code, store.names()) == (2, [])
    assert cause in one_line(refused.err)


def test_lists(fscil):
    assert {"suite": "digits", "rows": 4}.items() <= next(
        each for each in fscil("reproduce", "--list", "--json").json() if each["suite"] == "digits"
    ).items()
    assert "CLOM cifar100/clom 50.25" in one_line(fscil("reproduce", "clom-cifar100", "--list").out)
    assert "did you mean 'clom-cifar100'" in one_line(fscil("reproduce", "clom-cifar").err)


def line(seed=0, last=49.0, **changes):
    facts = {
        "label": "CLOM",
        "recipe": "cifar100/clom",
        "dataset": "cifar100",
        "published_as": "CLOM",
    }
    return Measured(**facts | changes, seed=seed, accuracy=[74.0] * 8 + [last])


def test_merging_replaces_its_own_lines_and_keeps_a_spreadsheets_edits():
    merge_measured(path := Path("rows.csv"), [line(0), line(1)])
    header, *lines = path.read_text().replace("false", "FALSE").splitlines()
    edited = [
        f"{header.replace('_', ' ').title()},comment",
        *(f"{each},fine" for each in lines),
        "," * header.count(","),
    ]
    path.write_text("\r\n".join(edited), encoding="utf-8-sig")
    merge_measured(path, [line(1, 51.0), line(2, overrides="train.epochs=5")])
    assert [(e.seed, e.accuracy[-1], e.model_extra) for e in read_measured(path)] == [
        (0, 49, {"comment": "fine"}),
        (1, 51, {"comment": "fine"}),
        (2, 49, {"comment": ""}),
    ]


def test_a_line_keeps_its_accuracies_unrounded():
    lines = [line(0, 71.01498, novel=100 / 3)]  # by way of 71.015, it would print as 71.02
    merge_measured(path := Path("rows.csv"), lines)
    assert read_measured(path) == lines


def test_a_measured_file_may_have_semicolons_and_decimal_commas():
    lines = [line(0, 49.25, novel=20.5, hardware="A CPU, 2 threads")]
    merge_measured(path := Path("rows.csv"), lines)
    rows = csv.reader(path.read_text().splitlines())
    path.write_text("\n".join(";".join(row).replace(".", ",") for row in rows))
    assert read_measured(path) == lines


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ((",", "|"), "with commas, semicolons or tabs between"),
        (("label,", "My results\nlabel,"), "line 1: remove what stands above"),
        (("49.0", "n/a"), "line 2: s8"),
        (("49.0", "49,0"), "number of cells"),
    ],
)
def test_a_file_that_cannot_be_merged_is_refused_first_and_left_alone(
    reproduce, store, change, cause
):
    merge_measured(path := Path("rows.csv"), [line()])
    path.write_text(text := path.read_text().replace(*change))
    refused = reproduce("--output", path)
    assert (refused.code, store.names(), path.read_text()) == (2, [], text)
    assert cause in one_line(refused.err)


def test_compare_shows_the_shipped_rows_as_reproductions(fscil, store):
    merge_measured(measured.OURS, [line(0, 49.0), line(1, 50.0, marks="other shots")])
    invented_run(store, "mine")
    rows = fscil("compare", "--format", "json").json()["rows"]
    (ours,) = (row for row in rows if row["kind"] == "reproduced")
    assert (ours["name"], ours["last"], ours["last_difference"]) == (
        "CLOM (fscil-tui)",
        49.5,
        -0.75,
    )
    assert (ours["source"], ours["notes"]) == (
        "fscil-tui, mean of 2 seeds",
        ["seed 1: other shots"],
    )
    assert {tuple(row) for row in rows} == {tuple(ours)}
    assert [row["seeds"] for row in rows if row["kind"] == "run"] == [None]
    for form, text in {
        "table": "CLOM (fscil-tui)",
        "markdown": "| CLOM (fscil-tui)",
        "latex": "textit{CLOM (fscil-tui)",
        "csv": "(fscil-tui),reproduced",
    }.items():
        assert text in fscil("compare", "--published", "all", "--format", form).out


def test_shipped_rows_on_an_altered_copy_can_be_asked_for_without_a_run(fscil):
    copy = "cub200 (altered copy 4cffda)"
    sizes = ["transform.size=96", "transform.size=224"]
    merge_measured(measured.OURS, [line(dataset=copy, overrides=size) for size in sizes])
    shown = one_line(fscil("compare", "--dataset", copy).out)
    assert shown.count("49.0") == 2
    assert "not ranked: CLOM (fscil-tui)." in shown


@pytest.mark.parametrize("width", [80, 120])
def test_a_suite_shows_the_spread_that_compare_does_at_any_width(fscil, capsys, width):
    lines = [line(seed, 49.0 + seed, harmonic_mean=20.0, novel_only=40.0 + seed) for seed in (0, 2)]
    merge_measured(measured.OURS, lines)
    rows = fscil("compare", "--dataset", "cifar100", "--format", "json").json()["rows"]
    (ours,) = (row for row in rows if row["kind"] == "reproduced")
    suite = load_suite("clom-cifar100")
    outcome = Outcome(suite.rows()[-1], lines)
    assert outcome.as_json()["ours"]["last"] == {"mean": 50, "deviation": ours["deviation"][-1]}
    Console(width=width).print(terminal_table(suite, [outcome], width))
    text = capsys.readouterr().out
    assert all(word in text for word in ("50.00", "41.00", "1.41", "difference", "-0.25"))
