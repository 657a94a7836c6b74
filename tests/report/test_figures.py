"""Figures as a paper needs them: their size, bands, legend, signs and scripts."""

from itertools import combinations
from pathlib import Path

import matplotlib
import numpy as np
import pytest
from matplotlib import font_manager
from matplotlib.figure import Figure
from PIL import Image

from fscil_tui.report.plots import panels
from fscil_tui.report.plots.style import STYLE, families_for
from fscil_tui.store.class_details import ClassDetails
from tests.support.helpers import blob_run
from tests.support.invented_sweeps import two_methods


@pytest.fixture
def saved(monkeypatch):
    """The figures that were written."""
    found, save = [], Figure.savefig
    monkeypatch.setattr(Figure, "savefig", lambda f, *a, **k: found.append(f) or save(f, *a, **k))
    return found


def band_at(axes, index, session):
    corners = axes.collections[index].get_paths()[0].vertices
    heights = corners[corners[:, 0] == session, 1]
    return heights.min(), heights.max()


def is_whole(figure):
    box, (width, height) = figure.get_tightbbox(), figure.get_size_inches()
    return box.x0 >= 0 and box.y0 >= 0 and box.x1 <= width and box.y1 <= height


@pytest.mark.slow
@pytest.mark.parametrize(("size", "inches"), [("one-column", 3.25), ("two-column", 6.875)])
def test_curves_have_bands_their_own_looks_and_a_legend_that_covers_nothing(
    fscil, store, saved, size, inches
):
    two_methods(store, marks=["other shots"])
    long = ["--label", "baseline=" + "a rather long label " * 5, "--backbone", "ResNet-20"]
    outcome = fscil("plot", "main", "--size", size, "-o", "a.png", *long)
    assert (outcome.out, Image.open("a.png").width) == ("a.png\n", int(300 * inches))
    (figure,) = saved
    (axes,), (legend,) = figure.axes, figure.legends
    assert (band_at(axes, 0, 8), band_at(axes, 1, 0)) == ((45, 47), (74, 78))
    looks = [(line.get_color(), line.get_marker()) for line in axes.lines]
    assert len(set(looks)) == len(looks) > 12
    assert [len(set(each)) for each in zip(*looks[:10], strict=True)] == [10, 10]
    with matplotlib.rc_context(STYLE):
        figure.draw_without_rendering()
    boxes = [axes.get_tightbbox(), *(text.get_window_extent() for text in legend.get_texts())]
    assert not any(a.overlaps(b) for a, b in combinations(boxes, 2))
    assert is_whole(figure)
    assert legend.get_texts()[1].get_text() == "clom*"
    caption = Path("a.caption.txt").read_text("utf-8").splitlines()[0]
    assert caption in outcome.err
    assert (caption.count("other shots"), "over 3 training seeds" in caption) == (1, True)


def test_draws_have_a_band_too_and_a_pdf_has_its_caption_in_latex(fscil, store, saved):
    run = blob_run(store, "a_b")
    fscil("eval", "a_b", "--draws", 5)
    assert fscil("plot", "a_b@2", "--metric", "novel").code == 0
    result = run.result(2)
    mean, half = result.novel_accuracy[2], result.draws.intervals["novel_accuracy"][2]
    assert band_at(saved[0].axes[0], 0, 2) == pytest.approx((mean - half, mean + half))
    assert r"$\pm$ the 95\% interval" in Path("curves.caption.tex").read_text("utf-8")


def test_a_sweeps_cell_has_one_panel_with_its_sign(fscil, store, saved):
    two_methods(store, marks=["other shots"])
    outcome = fscil("plot", "main", "--kind", "confusion", "--size", "one-column")
    assert [axes.get_title() for axes in saved[0].axes[:-1]] == ["baseline*", "clom*"]
    assert "the first is drawn (seed 0). * other shots." in outcome.err


@pytest.mark.slow
@pytest.mark.parametrize("size", ["one-column", "two-column"])
def test_panels_are_square_and_whole(size):
    names = [f"A bird of a long name {n}" for n in range(12)]
    details = ClassDetails(names, np.arange(12) // 8, np.eye(12) + 1, np.eye(12))
    with matplotlib.rc_context(STYLE):
        figure = panels.confusion_matrices([("a long title " * 4, details)] * 3, size)
        figure.draw_without_rendering()
    box = figure.axes[0].get_window_extent()
    assert box.width == pytest.approx(box.height, rel=0.05)
    assert is_whole(figure)


@pytest.mark.filterwarnings("error")
def test_other_scripts_find_a_font_or_get_one_warning(fscil, store, monkeypatch):
    bundled = [f for f in font_manager.fontManager.ttflist if matplotlib.get_data_path() in f.fname]
    monkeypatch.setattr(font_manager.fontManager, "ttflist", bundled)
    assert families_for(["Привет λ"]) == (["DejaVu Sans"], None)
    families, warning = families_for(["\N{CIRCLED LATIN CAPITAL LETTER A}"])
    assert (len(families), warning) == (2, None)
    two_methods(store)
    outcome = fscil(
        "plot", "main", "--label", "clom=模型", "--label", "baseline=基线", "-o", "a.svg"
    )
    assert outcome.code == 0
    assert outcome.err.count("no installed font has all the characters of 基线, 模型") == 1
