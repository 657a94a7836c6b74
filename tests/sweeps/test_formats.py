"""A sweep's own table, in each format."""

import csv

import pytest

from fscil_tui.report.formats import TableOptions
from fscil_tui.report.tables.sweeps import SweepResults
from tests.support.helpers import TINY
from tests.support.invented_sweeps import CIFAR, recorded, seed_run

WORDS = ["digits/clom", *TINY[2:], "method.name=frozen", "incremental.name=class_mean,teen"]


@pytest.mark.slow
def test_every_format_holds_the_same_numbers_and_marks(sweep):
    words = [*WORDS, "--seeds", 2]
    cells = sweep(*words, "--format", "json").json()["cells"]
    lines = list(csv.DictReader(sweep(*words, "--format", "csv").out.splitlines()))
    texts = [sweep(*words, "--format", form).out for form in ("table", "markdown", "latex")]
    for cell, line in zip(cells, lines, strict=True):
        last = [f"{cell['last'][key]:.2f}" for key in ("mean", "deviation")]
        assert [line["last"], line["last_deviation"]] == last
        assert line["marks"] == "; ".join(cell["marks"])
        assert all(number in text for number in last for text in texts)
    assert [text.count("own recipe") for text in texts[:2]] == [1, 1]
    assert [line[0] for line in texts[2].splitlines() if "own recipe" in line] == ["%", "%"]
    assert "leave it out" in sweep(*words, "--json", "--format", "latex").err


def test_two_keys_give_a_grid_that_keeps_its_marks_and_negative_values(store):
    cells = [
        (
            {"method.a": a, "method.b": b},
            [seed_run(store, "cifar100/clom", 0, [*CIFAR[:-1], last], warnings=warnings)],
        )
        for a, b, last, warnings in [
            ("0", "0", 40.0, []),
            ("0", "1", 43.0, []),
            ("-0.1", "0", 42.0, []),
            ("-0.1", "1", 1.0, ["collapsed"]),
        ]
    ]
    recorded(store, "margins", ["cifar100/clom"], cells)

    def exported(form):
        return SweepResults.read(store, store.sweeps()[0]).exported(form, TableOptions())

    grid = exported("markdown").split("### ")[2]
    assert "| 0 | 40.00 | **43.00** |\n| -0.1 (1) | *42.00* | 1.00 |" in grid
    assert "(1) at 1: collapsed" in grid
    assert exported("csv").splitlines()[3].startswith("-0.1,0,1,74.00")
