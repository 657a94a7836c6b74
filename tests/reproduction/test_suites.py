"""The bundled suites, and the pages that are made from them."""

from pathlib import Path

import pytest

from fscil_tui.errors import InputError
from fscil_tui.report.published.measured import OURS, Measured, read_measured
from fscil_tui.reproduction.measuring import settings_digest
from fscil_tui.reproduction.pages import rewritten
from fscil_tui.reproduction.suite import load_suite, suite_names

CHECKOUT = Path(__file__).parents[2]
SHIPPED = read_measured(OURS)
PAGE = """Before.
<!-- suite: clom-cifar100 -->
stale
<!-- end -->
Between.
<!-- headline: clom-cifar100 clom-modules-cifar100 -->
<!-- end -->
After.
"""


@pytest.fixture(scope="module")
def rows():
    return {name: load_suite(name).rows() for name in suite_names()}


@pytest.mark.slow
def test_a_recipe_has_one_label_and_every_printed_number_a_source(rows):
    labels = {}
    for row in (row for suite in rows.values() for row in suite):
        assert labels.setdefault((row.reference, *row.overrides), row.label) == row.label
        assert bool(row.paper.model_dump(exclude_none=True)) == bool(row.sources), row.label


def test_numbers_as_the_papers_print_them(rows):
    baseline, clom = rows["clom-cifar100"]
    assert (baseline.reference, clom.reference) == ("cifar100/baseline", "cifar100/clom")
    assert (baseline.paper.first, baseline.paper.last, baseline.paper.mean) == (72.32, 47.02, None)
    assert (clom.paper.first, clom.paper.last, clom.paper.novel_only) == (74.20, 50.25, 41.17)
    assert [row.paper.last for row in rows["clom-modules-cub200"]] == [57.78, 57.21, 58.73, 59.58]
    assert [row.paper.last for row in rows["ctrl-ablations"]] == [55.54, *[None] * 6]
    best = max(rows["clom-margins"], key=lambda row: row.paper.last)
    margins = best.recipe.method.negative_margin.average, best.recipe.method.positive_margin.average
    assert (len(rows["clom-margins"]), best.paper.last, margins) == (100, 49.60, (-0.2, 0.1))


@pytest.mark.parametrize("page", ["README.md", "docs/results.md"])
def test_the_pages_agree_with_the_measured_rows(page):
    """`make results` rewrites them."""
    text = (CHECKOUT / page).read_text("utf-8")
    assert rewritten(text, SHIPPED) == text


def test_marked_tables_are_rewritten_from_rows_of_todays_recipes(rows):
    def line(row, seed, last, **changes):
        facts = {
            "label": row.label,
            "recipe": row.reference,
            "settings": settings_digest(row.recipe),
        }
        facts |= {"dataset": "cifar100", "backbone": "ResNet-20", "hardware": "A CPU"}
        return Measured(**facts | changes, seed=seed, accuracy=[74, last], harmonic_mean=20)

    baseline, clom = rows["clom-cifar100"]
    lines = [line(clom, 0, 49), line(clom, 1, 50), line(baseline, 0, 1, settings="outdated")]
    page = rewritten(PAGE, lines)
    for expected in (
        "| Cosine baseline | not run here |  |",
        "| CLOM | ours, mean of 2 seeds | 74.00 ± 0.00 | 49.50 ± 0.71 | 61.75 ± 0.35 |",
        "|  | difference | -0.20 | -0.75 | +1.18 |  |  |",
        "| CLOM | CIFAR-100, 32 px | ResNet-20 | 74.00 ± 0.00 | 49.50 ± 0.71 |",
        "- Measured on A CPU",
    ):
        assert page.count(expected) == 1
    assert [text in page for text in ("Before.", "Between.", "After.", "stale")] == [1, 1, 1, 0]
    assert rewritten(page, lines) == page
    with pytest.raises(InputError, match="no <!-- end -->"):
        rewritten(PAGE.replace("<!-- end -->", "", 1), lines)
