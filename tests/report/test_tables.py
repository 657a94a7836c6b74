"""Sweeps and seeds as rows: their numbers, labels, marks and formats."""

import csv
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fscil_tui import api
from fscil_tui.report.table import Entry, Footnotes, Note, ranked
from tests.support.helpers import blob_features, blob_run, one_line
from tests.support.invented_sweeps import CIFAR, add_result, recorded, seed_run, two_methods

KEYS = """dataset name kind backbone venue source notes accuracy mean last drop
published_as mean_difference last_difference pretrained draws paired spread seeds deviation runs
metric mean_gain last_gain accuracy_matrix costs results"""
COLUMNS = """dataset name kind backbone venue source notes s0 s1 s2 s3 s4 s5 s6 s7 s8 mean
last drop mean_difference last_difference pretrained draws paired_against seeds draws_last_interval
draws_last_deviation draws_mean_interval draws_mean_deviation paired_last paired_last_interval
paired_mean paired_mean_interval seeds_last seeds_last_deviation seeds_mean seeds_mean_deviation
s0_deviation s1_deviation s2_deviation s3_deviation s4_deviation s5_deviation s6_deviation
s7_deviation s8_deviation runs metric mean_gain last_gain trainable_parameters parameters flops
kept_bytes training_seconds session_seconds paired_images_last paired_images_interval
paired_images_p"""


def rows_of(fscil, *words, kind="run"):
    rows = fscil("compare", *words, "--format", "json").json()["rows"]
    return {row["name"]: row for row in rows if row["kind"] == kind}


def markdown_rows(fscil, *words):
    lines = fscil("compare", *words, "--format", "markdown").out.splitlines()
    rows = [line[2:-2].split(" | ") for line in lines if line.startswith("|")]
    return {row[0]: dict(zip(rows[0], row, strict=True)) for row in rows[2:]}


def test_a_sweeps_seeds_are_one_row_with_a_deviation_in_every_session(fscil, store):
    _, clom = two_methods(store)
    rows = rows_of(fscil, "main")
    assert list(rows) == ["baseline", "clom"]
    assert rows["clom"]["accuracy"] == [each + 2 for each in CIFAR]
    assert (rows["baseline"]["deviation"], rows["clom"]["deviation"]) == ([1] * 9, [2] * 9)
    assert (rows["clom"]["runs"], rows["clom"]["last_difference"]) == ([r.name for r in clom], 0.75)
    *_, line = (
        each
        for each in csv.DictReader(fscil("compare", "main", "--format", "csv").out.splitlines())
        if each["kind"] == "run"
    )
    assert (line["s8"], line["s8_deviation"], line["seeds"]) == ("51.00", "2.00", "3")
    shown = markdown_rows(fscil, "main", "--published", "none")["baseline"]
    assert (shown["0"], shown["drop"]) == ("*71.00* ± 1.00", "**25.00** ± 0.00")
    assert " 51.0 ± 2.0 " in one_line(fscil("compare", "main").out)
    singly = rows_of(fscil, "main", "--per-seed")
    assert [singly[f"clom, seed {seed}"]["last"] for seed in range(3)] == [49, 51, 53]


@pytest.mark.parametrize(
    ("options", "names"), [([], ["clom"]), (["--per-seed"], ["r0", "r1"])], ids=["pooled", "apart"]
)
def test_named_runs_give_the_same_rows_in_every_format(fscil, store, options, names):
    for seed in (0, 1):
        seed_run(store, "cifar100/clom", seed, [each + seed for each in CIFAR], name=f"r{seed}")
    words = ["r0", "r1", "--published", "none", *options]
    lines = csv.DictReader(fscil("compare", *words, "--format", "csv").out.splitlines())
    assert [line["name"] for line in lines] == names
    assert list(rows_of(fscil, *words)) == list(markdown_rows(fscil, *words)) == names
    found = api.compare("r0", "r1", published=[], per_seed=bool(options))
    assert [(row["name"], row["seeds_last"]) for row in found] == [(name, 49.5) for name in names]
    assert [run for row in found for run in row["runs"]] == ["r0", "r1"]


@pytest.mark.slow
@pytest.mark.parametrize(
    "words", [[], ["single"], ["main"], ["main", "--gain"], ["main", "--metric", "novel"]]
)
def test_json_and_csv_always_have_the_same_keys(fscil, store, words):
    two_methods(store)
    seed_run(store, "cifar100/ctrl", 0, CIFAR, name="single")
    rows = fscil("compare", *words, "--format", "json").json()["rows"]
    assert {tuple(row) for row in rows} == {tuple(KEYS.split())}
    header = fscil("compare", *words, "--format", "csv").out.splitlines()[0]
    assert header.split(",") == list(api.compare("single")[0]) == COLUMNS.split()


def test_labels_hold_what_tells_rows_apart_and_can_be_renamed(fscil, store):
    cells = []
    for lr in ("0.1", "0.2"):
        run = seed_run(store, "cifar100/clom", 0, CIFAR, f"train.lr={lr}", "train.epochs=5")
        add_result(run, [40.0] * 9, "teen", overrides=["incremental.name=teen"])
        cells += [({"train.lr": lr, "incremental.name": n}, [run]) for n in ("class_mean", "teen")]
    words = [
        "cifar100/clom",
        "train.epochs=5",
        "train.lr=0.1,0.2",
        "incremental.name=class_mean,teen",
    ]
    recorded(store, "grid", words, cells)
    rows = rows_of(fscil, "grid")
    assert (rows["clom, lr=0.1, teen"]["last"], rows["clom, lr=0.2, class_mean"]["last"]) == (
        40,
        49,
    )
    renames = ["--label", "clom, lr=0.1, teen=Ours, t=1", "--label", "cifar100/clom=C"]
    assert set(rows_of(fscil, "grid", *renames)) == {
        "Ours, t=1",
        "C, lr=0.1, class_mean",
        "C, lr=0.2, class_mean",
        "C, lr=0.2, teen",
    }
    assert "Theirs" in rows_of(fscil, "grid", "--label", "CEC=Theirs", kind="published")


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["mian"], "no sweep and no run is called 'mian'; did you mean 'main'"),
        (["main", "--label", "clom"], "is not OLD=NEW"),
        (["main", "--label", "clon=x"], "no row is called 'clon'; did you mean 'clom'"),
        (["main", "--label", "clom= "], "is blank"),
        (["main", "--label", "clom=baseline"], "two rows would be called 'baseline'"),
        (["main", "--metric", "novl"], "did you mean 'novel'"),
        (["main", "--published", "FAKT"], "did you mean 'FACT'"),
        (["main", "--backbone", "ResNet-2"], "choose from CLIP, ResNet-12"),
        (["main", "--gain-of", "nobody"], "no row is called 'nobody'"),
        (["--dataset", "zzz"], ", 'cifar100, transductive', "),
        (["main", "--dataset", "cub200"], "main ran on cifar100"),
        (["--dataset", "cub200", "--gain"], "needs one of our rows"),
    ],
)
def test_bad_choices_are_refused(fscil, store, words, cause):
    recorded(
        store,
        "main",
        ["a", "b"],
        [
            ({"recipe": f"cifar100/{m}"}, [seed_run(store, f"cifar100/{m}", 0, CIFAR)])
            for m in ("baseline", "clom")
        ],
    )
    outcome = fscil("compare", *words)
    assert (outcome.code, outcome.out) == (2, "")
    assert cause in outcome.err


def test_only_seeds_of_one_experiment_pool_and_each_once(fscil, store):
    _, clom = two_methods(store)
    more = seed_run(store, "cifar100/clom", 3, CIFAR)
    recorded(store, "wider", ["cifar100/clom"], [({}, [*clom, more])])
    seed_run(store, "cifar100/clom", 0, CIFAR, name="again")
    seed_run(store, "cifar100/clom", 9, CIFAR, "train.lr=1", name="other")
    found = api.compare("main", "wider", "again", "other", published=[])
    assert {row["name"]: row["seeds"] for row in found} == {
        "baseline": 3,
        "clom": 4,
        "again": None,
        "other": None,
    }
    assert "(2) 4 training seeds" in fscil("compare", "main", "wider", "--published", "none").out


def test_cells_that_differ_only_in_their_runtime_stay_apart(fscil, store):
    cells = [
        (
            {"runtime.precision": each},
            [seed_run(store, "cifar100/clom", seed, CIFAR, f"runtime.precision={each}")],
        )
        for seed, each in enumerate(("fp32", "bf16"))
    ]
    recorded(store, "speed", ["cifar100/clom"], cells)
    assert list(rows_of(fscil, "speed")) == ["clom, precision=fp32", "clom, precision=bf16"]


def test_an_unfinished_sweep_says_so_and_a_runs_name_wins(fscil, store):
    baseline, clom = two_methods(store)
    shutil.rmtree(clom[2].path)
    assert "has 5 of its 6 results" in fscil("compare", "main").err
    assert rows_of(fscil, "main")["clom"]["notes"] == ["only 2 of 3 runs have a result"]
    seed_run(store, "cifar100/clom", 7, CIFAR, name="main")
    assert list(rows_of(fscil, "main")) == ["main"]
    assert "write sweep:main" in fscil("compare", "main").err
    assert len(rows_of(fscil, "sweep:main")) == 2
    for run in (*baseline, *clom[:2]):
        shutil.rmtree(run.path / "results")
    assert "has no result yet" in fscil("compare", "sweep:main").err


def test_published_rows_by_name_and_backbone(fscil, store):
    two_methods(store)

    def published(*words):
        return rows_of(fscil, *words, kind="published")

    assert list(published("main", "--published", "fact", "--published", "CEC")) == ["CEC", "FACT"]
    assert published("main", "--published", "none") == {}
    assert not any(row["pretrained"] for row in published("main").values())
    backbones = {r["backbone"] for r in published("--backbone", "resnet18").values()}
    assert backbones == {"ResNet-18", "ResNet-18 (self-supervised pre-training)"}
    both = fscil("compare", "main", "--published", "CEC", "--backbone", "ResNet-12")
    assert "left out CEC: its backbone is ResNet-20" in both.err


def test_another_metric_and_the_gain(fscil, store):
    two_methods(store)
    outcome = fscil(
        "compare", "main", "--metric", "novel", "--published", "CEC", "--format", "json"
    )
    assert "only the accuracy on all classes" in outcome.err
    _, clom = outcome.json()["rows"]
    assert (clom["accuracy"][:2], clom["deviation"][:2]) == ([None, 36], [None, 1])
    assert (clom["mean"], clom["drop"]) == (np.mean(CIFAR[1:]) / 2 + 1, 10.5)
    assert (clom["metric"], clom["last_difference"]) == ("novel_accuracy", None)
    assert rows_of(fscil, "main", "--metric", "base")["clom"]["last"] == 52
    assert "0" not in markdown_rows(fscil, "main", "--metric", "harmonic-mean")["clom"]

    rows = markdown_rows(fscil, "main", "--published", "CEC", "--gain")
    assert [row["gain last"] for row in rows.values()] == ["+1.86", "+5.00", ""]
    assert rows["CEC"]["gain mean"] == "+2.69"  # 62.22 less 59.53
    other = ["--gain-of", "baseline", "--label", "baseline=B"]
    assert rows_of(fscil, "main", *other)["clom"]["last_gain"] == -5


def test_ranks_follow_the_printed_numbers():
    column = [Entry(1.004), Entry(), Entry(0.996), Entry(0.5), Entry(0.2)]
    assert [each.rank for each in ranked(column)] == ["best", None, "best", "second", None]
    lowest = ranked(column, lower_is_better=True)
    assert [each.rank for each in lowest] == [None, None, None, "second", "best"]
    assert ranked(column[:2]) == column[:2]


@given(st.lists(st.lists(st.sampled_from("abcde")), min_size=1))
def test_every_row_keeps_exactly_its_notes_and_each_is_said_once(notes):
    footnotes = Footnotes.of([list(map(Note, own)) for own in notes])
    for own, numbers in zip(notes, footnotes.numbers, strict=True):
        texts = [footnotes.shared, *(footnotes.numbered[number - 1] for number in numbers)]
        assert set(re.findall(r"\w", "".join(texts))) == set(own)
    said = re.findall(r"\w", "".join([footnotes.shared, *footnotes.numbered]))
    assert len(said) == len(set(said))


@pytest.mark.parametrize("form", ["table", "markdown", "latex"])
def test_marks_are_said_once_and_one_seeds_warning_names_it(fscil, store, form):
    _, clom = two_methods(store, marks=["other shots"])
    result = clom[1].result(1)
    result.warnings = ["collapsed"]
    result.write(clom[1].details_file(1).with_suffix(".json"))
    alone = one_line(fscil("compare", "main", "--published", "none", "--format", form).out)
    assert (alone.count("other shots"), "All rows: other shots" in alone) == (1, True)
    assert "seed 1: collapsed" in alone
    among = one_line(fscil("compare", "main", "--published", "CEC", "--format", form).out)
    assert among.count("other shots") == 1
    assert (r"clom\textsuperscript{a,b}" if form == "latex" else "clom (1,2)") in among


def test_draws_of_several_seeds_are_paired_as_their_means(fscil, store):
    lasts = {}
    for seed in (0, 1):
        run = blob_run(
            store, f"s{seed}", blob_features(seed, noise=1.5), overrides=[f"seed={seed}"]
        )
        for name in ("class_mean", "teen"):
            number = api.evaluate(run.name, f"incremental.name={name}", draws=5)["result"]
            lasts[name, seed] = np.array(run.result(number).draws.last)
    gains = sum(lasts["teen", seed] - lasts["class_mean", seed] for seed in (0, 1)) / 2
    found = {row["name"]: row for row in api.compare("s0@2", "s1@2", "s0@3", "s1@3")}
    assert found["clom, teen"]["paired_last"] == pytest.approx(gains.mean())
    interval = store.run("s0").result(2).draws.intervals["accuracy"][2]
    assert next(iter(markdown_rows(fscil, "s0@2").values()))["2"].endswith(f"± {interval:.2f}")


def test_results_without_later_sessions_fit_every_metric_and_format(fscil, store):
    for seed in (0, 1):
        seed_run(store, "digits/clom", seed, [80.0 + seed], base_only=True)
        seed_run(store, "digits/ctrl", seed, [90.0 + seed])  # as with base classes only
    for form in ("table", "markdown", "latex", "csv", "json"):
        for metric in ("all", "novel"):
            assert fscil("compare", "--metric", metric, "--format", form, "--gain").code == 0
    assert markdown_rows(fscil)["clom (1)"]["0"] == "*80.50* ± 0.71"
    assert "no curve to draw" in fscil("plot", "last", "--metric", "novel").err


def test_show_lists_many_results_within_the_width(fscil, store):
    run = seed_run(store, "cifar100/clom", 0, CIFAR, name="a")
    add_result(run, [40.0] * 9, "teen", overrides=[f"incremental.key{n}=0.5" for n in range(9)])
    lines = fscil("show", "a").out.rpartition("\n\n")[2].splitlines()
    assert max(map(len, lines)) <= 80
    assert one_line(lines[2]) == "@1 class_mean 49.00 60.22 24.50 24.50"
    assert all(f"key{n}=0.5" in " ".join(lines) for n in range(9))


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_the_latex_compiles_and_fits_a_two_column_page(fscil, store):
    two_methods(store, marks=["train.lr=1e-3 ~ 50% of a/very/long/path/" * 3])
    lines = [f"cub200,Row {n},ResNet-18,true,Mine{',50.5' * 11}" for n in range(40)]
    sessions = ",".join(f"s{n}" for n in range(11))
    titles = f"dataset,method,backbone,pretrained,source,{sessions}"
    Path("many.csv").write_text("\n".join([titles, *lines]))
    odd = ["--label", 'clom=[x] λ Ünï ą 模型 \\{#_^&$"--<', "--label", "baseline=*"]
    outcomes = [
        fscil("compare", *words, "--format", "latex")
        for words in (
            ["main", "--gain", *odd],
            ["main", "--metric", "novel", "--size", "one-column"],
            ["--dataset", "cub200", "--rows", "many.csv"],
        )
    ]
    assert outcomes[0].err.count("pdflatex cannot set ą, 模型") == 1
    assert "continued" in outcomes[2].out
    assert "shrinks to" in fscil("compare", "main", "--format", "latex", "--size", "one-column").err
    Path("paper.tex").write_text(
        r"\documentclass[twocolumn]{article}\usepackage{booktabs,graphicx}"
        r"\textwidth=6.875in \textheight=8.875in \begin{document}"
        + "\n".join(["", *(each.out for each in outcomes), r"Text.\end{document}"]),
        encoding="utf-8",
    )
    done = subprocess.run(["pdflatex", "-halt-on-error", "paper"], capture_output=True, input=b"")
    log = done.stdout.decode(errors="replace")
    assert done.returncode == 0, log
    assert not re.findall("Overfull.*|Float too large.*", log)
