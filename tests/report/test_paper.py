"""Tables, plots and citations as they go into a paper."""

import math
import re
from pathlib import Path

import pytest

from fscil_tui.recipe.loading import load_recipe
from fscil_tui.report import citations
from fscil_tui.report.plots.swept import swept_curves
from fscil_tui.report.published import measured
from fscil_tui.report.published.papers import published_rows
from fscil_tui.report.results.across import Across
from fscil_tui.report.results.selection import Choices, comparisons_for
from fscil_tui.report.tables.escaping import latex_text
from tests.support.helpers import TINY, blob_run, invented_run, one_line

SETTINGS = ["own recipe", "method.name=spread", "train.lr=0.1"]
SHIPPED = measured.read_measured(measured.OURS)


def printed(latex):
    return re.sub(r"(?m)^%.*", "", latex)


def cited_in(latex):
    return set(",".join(re.findall(r"\\cite\{(.*?)\}", latex)).split(","))


def keys_in(bibtex):
    return re.findall(r"@\w+\{(\w+),", bibtex)


@pytest.mark.parametrize(
    "note",
    [
        "other shots",
        "not the original images",
        "data.base_images=50",
        "backbone.weights=mine.pt",
        "replays 5 images of each earlier class",
        "fewer epochs (20 of 100)",
        "chosen on test data, so not a fair result: epoch 3 would end at 50.00 (+0.10)",
        "seed 1: collapsed to chance in session 2",
    ],
)
def test_what_makes_a_row_incomparable_is_printed(store, fscil, note):
    invented_run(store, "mine", marks=[note, "method.x=1"])
    latex = printed(fscil("compare", "mine", "--published", "none", "--format", "latex").out)
    assert (latex_text(note) in latex, "method.x" in latex) == (True, False)


def test_settings_go_into_comments_and_leave_no_sign(store, fscil):
    invented_run(store, "mine", marks=[*SETTINGS, "method.x=a\n\\evil"])
    invented_run(store, "short", "cifar100/baseline", marks=["fewer epochs (20 of 100)"])
    latex = fscil("compare", "mine", "short", "--published", "CEC", "--format", "latex").out
    assert f": {'; '.join(SETTINGS)}; method.x=a \\evil\n" in latex
    assert re.findall(r"(?m)^(\w+)\\textsuperscript", latex) == ["short"]
    assert "spread" not in printed(latex)
    assert fscil("plot", "mine", "--caption", "Ours & theirs").code == 0
    caption = Path("curves.caption.tex").read_text()
    assert printed(caption).startswith("\n\\caption{Ours \\& theirs. ")
    assert ("*" in caption, "method.name=spread" in caption) == (False, True)


def test_our_reproductions_are_unranked_and_stay_out_of_a_paper(store, fscil):
    line = {"label": "X", "recipe": "r", "seed": 0, "dataset": "cifar100", "accuracy": [99.0] * 9}
    measured.merge_measured(measured.OURS, [measured.Measured(**line, backbone="ResNet-20")])
    invented_run(store, "mine")
    assert "| X (fscil-tui) | ResNet-20 | 99.00 |" in fscil("compare", "--format", "markdown").out
    assert "fscil-tui" not in fscil("compare", "--format", "latex").out
    asked = fscil("compare", "--format", "latex", "--published", "reproduced").out
    assert "Reproductions by fscil-tui" in asked
    assert "fscil-tui" not in fscil("plot", "mine", "--backbone", "ResNet-20").err


def test_labels_and_captions_are_text_unless_raw(store, fscil):
    invented_run(store, "mine")
    words = ["compare", "mine", "--published", "none", "--format", "latex"]
    words += ["--label", r"mine=$\lambda=1$", "--caption", r"As in~\ref{x}."]
    assert r"\$\textbackslash{}lambda=1\$ &" in fscil(*words).out
    raw = fscil(*words, "--raw-latex").out
    assert "\n$\\lambda=1$ &" in raw
    assert r"\caption{As in~\ref{x}. The" in raw
    assert "need --format latex" in fscil("compare", "--cite").err


@pytest.mark.slow
def test_an_ablation_has_ticks_and_a_curve_for_each_switch(store, sweep, fscil):
    words = ["digits/baseline", *TINY, "features.layers=[block8]", "incremental.name=calibrated"]
    words += ["--name", "ab"]
    words += ["incremental.join_parts=false,true", "incremental.novel_bonus=0.2,0,0.1"]
    options = ["--label", r"incremental.novel_bonus=$\beta$", "--raw-latex", "--caption", "Parts"]
    latex = sweep(*words, *options, "--format", "latex").out
    assert r"join\_parts & $\beta$ & seeds" in latex
    assert re.findall(r"(?m)^(\S*) & 0\.1 & 1 &", latex) == ["", r"$\surd$"]
    assert (r"\caption{Parts. " in latex, "hold" in printed(latex)) == (True, False)
    assert "no swept key or value is 'bonus'" in sweep(*words, "--label", "bonus=B").err

    (table,) = comparisons_for(store, ["ab"], Choices())
    swept = Across.read(store, ["ab"], Choices(), None)
    names = [row.name for row in swept.named_rows()]
    assert names == ["baseline, join_parts=false", "baseline, join_parts=true"]
    drawn = swept_curves(swept, names, "one-column").axes[0].lines[1].get_xydata().tolist()
    last = {row.name: row.last for row in table.rows}
    assert drawn == [[x, last[f"{names[1]}, novel_bonus={x}"]] for x in (0, 0.1, 0.2)]
    del swept.lines[1]["0.1"]
    drawn = swept_curves(swept, names, "one-column").axes[0].lines[1].get_ydata()
    assert list(map(math.isnan, drawn)) == [False, True, False]  # no line crosses a missing cell
    assert "by incremental.novel_bonus" in one_line(fscil("plot", "ab", "--kind", "sweep").err)


@pytest.mark.parametrize("kind", ["matrix", "samples"])
def test_the_matrix_and_the_samples_are_drawn(store, fscil, kind):
    blob_run(store, "a")
    assert fscil("plot", "a", "--kind", kind, "-o", "a.svg").code == 0
    first = f"{store.run('a').result(1).accuracy_matrix[2][1]:.1f}"
    assert f"<!-- {first if kind == 'matrix' else 'class 7'} -->" in Path("a.svg").read_text()
    assert "needs the name of a sweep" in fscil("plot", "a", "--kind", "sweep").err


def test_every_entry_is_read_and_names_something_once():
    files = sorted(Path(citations.__file__).parents[1].rglob("*.bib"))
    text = "".join(file.read_text(encoding="ascii") for file in files)
    entries = citations._references()
    assert [each.key for each in entries] == keys_in(text)
    names = [name for each in entries for name in each.names]
    assert len(names) == len(set(names))
    known = {row.name for row in published_rows()} | {line.label for line in SHIPPED}
    assert {name for name in names if "=" not in name} <= known | set(citations.BACKBONES.values())


@pytest.mark.parametrize("line", SHIPPED, ids=lambda line: line.label)
def test_a_reproduced_row_cites_its_method_unless_the_recipe_is_our_own(line):
    method = load_recipe(line.recipe, line.overrides.split()).method.name
    names = [] if "/best" in line.recipe else [f"method.name={method}"]
    assert citations.method_keys(line.as_row()) == citations._bibtex_keys(names)


def test_cite_covers_the_keys_of_the_table(store, fscil):
    invented_run(store, "mine")
    used = ["zou2022clom", "he2016resnet", "krizhevsky2009cifar", "tao2020topic"]
    assert keys_in(fscil("cite", "cifar100/clom").out) == used
    defined = keys_in(fscil("cite", "mine").out)
    assert (defined[:4], len(set(defined))) == (used, len(defined))
    for words in ([], ["--published", "all"], ["--published", "reproduced"]):
        latex = fscil("compare", "mine", *words, "--format", "latex", "--cite").out
        assert {"zou2022clom"} < cited_in(latex) <= set(defined)
    latex = fscil("compare", "mine", "--published", "CEC", "--format", "latex", "--cite").out
    assert r"CEC~\cite{zhang2021cec}" in latex
    assert cited_in(latex) == set(keys_in(fscil("cite", "cifar100/clom", "cec").out))
    assert {"hu2022lora", "oquab2023dinov2"} < set(keys_in(fscil("cite", "folder/lora").out))
    assert "is no recipe and no published row" in one_line(fscil("cite", "nothing").err)
