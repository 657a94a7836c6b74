import csv
import re

import pytest

from fscil_tui.report.published.papers import published_row, published_rows
from tests.support.helpers import invented_run


def test_published_rows_are_whole_and_sourced():
    sessions = {"cifar100": 9, "mini_imagenet": 9, "cub200": 11, "imagenet_r": 11}
    sessions["cub200 (80/20 split)"] = 11
    assert all(
        row.source and len(row.accuracy) == sessions[row.dataset.partition(", ")[0]]
        for row in published_rows()
    )
    assert published_row("cifar100", "CLOM").mean == pytest.approx(60.57, abs=0.005)  # as printed


def test_an_empty_store_compares_published_rows(fscil, store):
    assert len(fscil("compare", "--dataset", "cub200", "--format", "json").json()["rows"]) == 46
    assert "--dataset" in fscil("compare").err
    assert "did you mean 'cifar100'" in fscil("compare", "--dataset", "cifra100").err
    assert not store.path.exists()


def test_rows_on_another_split_are_never_ranked_with_the_standard_ones(fscil):
    standard, other = (
        {
            row["name"]
            for row in fscil("compare", "--dataset", name, "--format", "json").json()["rows"]
        }
        for name in ("cub200", "cub200 (80/20 split)")
    )
    assert ({"CASP", "ASP"} & standard, {"CASP", "ASP"} & other) == ({"CASP"}, {"ASP"})


def test_a_run_is_ranked_and_set_against_its_own_paper(fscil, store):
    invented_run(store, "mine", marks=["other shots"])
    rows = fscil("compare", "mine", "--format", "json").json()["rows"]
    place = [row["name"] for row in rows].index("mine")
    assert rows[place + 1]["name"] == "CEC"
    assert rows[place]["last_difference"] == pytest.approx(49 - 50.25)
    assert rows[place]["mean"] == pytest.approx(542 / 9)
    assert (rows[place]["drop"], rows[place]["notes"]) == (25, ["other shots"])
    assert "ran on cifar100" in fscil("compare", "mine", "--dataset", "cub200").err


@pytest.mark.slow
@pytest.mark.parametrize("width", [80, 100, 140, 200])
@pytest.mark.parametrize("dataset", ["cifar100", "cub200"])
def test_a_row_keeps_its_name_and_one_line_at_any_width(fscil, store, monkeypatch, width, dataset):
    monkeypatch.setenv("COLUMNS", str(width))
    invented_run(store, name := "a-rather-long-name-" * 2, marks=["fewer epochs (3 of 100)"])
    text = fscil("compare", "--dataset", dataset).out
    lines = text.splitlines()
    assert max(map(len, lines)) <= width
    assert "last epoch" in " ".join(text.split())
    for row in (row for row in published_rows() if row.dataset == dataset):
        place = next(
            n
            for n, line in enumerate(lines)
            if re.match(rf"{re.escape(row.name)} (\(\d| |[A-Z]\w+[-/])", line)
        )
        titles = next(line for line in lines[place::-1] if line.startswith("method")).split()
        sessions = [int(title) for title in titles if title.isdecimal()]
        found = list(map(float, re.findall(r"(?<![\w.+-])\d+\.\d+", lines[place])))
        assert found[: len(sessions)] == pytest.approx(
            [row.accuracy[n] for n in sessions], abs=0.051
        )
        assert {0, len(row.accuracy) - 1} <= set(sessions)
        assert len(sessions) == len(row.accuracy) or "A wider terminal" in " ".join(text.split())
        assert len(sessions) == len(row.accuracy) or width < 140
    if dataset == "cifar100":
        assert "fewer epochs" in " ".join(text.split())
        assert re.search(rf"(?m)^▶ {name} .* 49\.0.* -1\.2", text)


def test_a_name_stays_text_in_every_format(fscil, store):
    name = "=1+1, [b]50%_#x"
    invented_run(store, name)
    assert name in fscil("compare").out
    assert (
        r"| =1+1, \[b\]50%\_#x | ResNet-20 | 74.00 |"
        in fscil("compare", "--format", "markdown").out
    )
    latex = fscil("compare", "--format", "latex").out
    assert r"=1+1, {[}b{]}50\%\_\#x & ResNet-20 & 74.00" in latex
    assert latex.isascii()
    for table, gaps in zip(latex.split(r"\begin{tabular}")[1:], (12, 14), strict=True):
        body = table.partition(r"\midrule")[2].splitlines()
        assert {line.count(" & ") for line in body if line.endswith(r"\\")} == {gaps}
    lines = csv.DictReader(fscil("compare", "--format", "csv").out.splitlines())
    (ours,) = (line for line in lines if line["kind"] == "run")
    assert (ours["name"], ours["s8"], ours["last_difference"]) == (f"'{name}", "49.00", "-1.25")


def test_a_damaged_run_is_left_out_and_said_to_be(fscil, store):
    invented_run(store, "good")
    invented_run(store, "bad").info_file.write_text("{")
    outcome = fscil("compare")
    assert outcome.code == 0
    assert "good" in outcome.out
    assert "left out bad" in outcome.err


def test_other_sessions_than_the_papers_get_no_difference_from_it(fscil, store):
    invented_run(store, "longer", accuracy=[50.0] * 12)
    assert "paper" not in fscil("show", "longer").out
    rows = fscil("compare", "--format", "json").json()["rows"]
    assert [row["last_difference"] for row in rows if row["kind"] == "run"] == [None]
