"""Ablations, a column for each shot count, and which tables a named run gets."""

import json
import re
from pathlib import Path

import pytest

from fscil_tui import api
from fscil_tui.report.published import measured
from fscil_tui.report.published.papers import published_rows
from fscil_tui.reproduction.suite import load_suite
from tests.support.helpers import TINY, blob_run, invented_run, one_line

PLUGIN = '''
from fscil_tui.classifiers.class_mean import ClassMean

class Cited(ClassMean):
    citation = """@article{doe2030cited,
      title = {Cited}, year = {2030}}"""

class Heir(Cited):
    pass
'''


def cells(markdown):
    lines = [line[1:-1].split("|") for line in markdown.splitlines() if line.startswith("|")]
    return [[cell.strip() for cell in line] for line in lines[:1] + lines[2:]]


def printed(latex):
    return one_line(re.sub(r"(?m)^%.*", "", latex))


@pytest.mark.slow
def test_a_suite_with_parts_is_a_table_of_ticks(fscil, sweep):
    off = ["method.relation_mapping=false"]
    rows = [
        {"label": "Plain", "parts": [], "recipe": "digits/baseline", "overrides": TINY},
        {"label": "Head", "parts": ["g"], "recipe": "digits/clom", "overrides": [*TINY, *off]},
        {"label": "All", "parts": ["g", "Relation"], "recipe": "digits/clom", "overrides": TINY},
    ]
    Path("s.yaml").write_text(json.dumps({"description": "Parts", "source": "none", "rows": rows}))
    assert fscil("reproduce", "s.yaml", "--device", "cpu").code == 0
    words = ["compare", "reproduce-s", "--ablation", "--metric", "last,novel-only,first"]
    titles, *rows = cells(fscil(*words, "--format", "markdown").out)
    assert titles[:2] == ["g", "Relation"]
    assert [[cell[:1] == "✓" for cell in row[:2]] for row in rows] == [[0, 0], [1, 0], [1, 1]]
    lasts = {row["name"]: f"{row['last']:.2f}" for row in api.compare("reproduce-s")}
    assert [row[2].strip("*") for row in rows] == [lasts[each] for each in ("Plain", "Head", "All")]
    latex = fscil(*words, "--label", "g=$g$", "--raw-latex", "--format", "latex").out
    assert "$g$ & Relation & Last & Novel only & First" in latex


@pytest.mark.parametrize("dataset", ["cifar100", "cub200", "mini-imagenet"])
def test_cloms_modules_have_the_ticks_of_its_table_5(store, dataset):
    suite = load_suite(f"clom-modules-{dataset}")
    parts = ["g", "Margin", "Relation"]
    assert [row.parts for row in suite.rows()] == [parts[:count] for count in range(4)]


def test_a_grid_is_a_table_of_ticks(store, fscil):
    blob_run(store, "a")
    for join in ("false", "true"):
        for bonus in (0, 0.1):
            keys = ["name=calibrated", f"join_parts={join}", f"novel_bonus={bonus}"]
            api.evaluate("a", [f"incremental.{each}" for each in keys])
    results = [f"a@{number}" for number in store.run("a").result_numbers()[1:]]
    words = ["--ablation", "--label", "novel_bonus=Bonus", "--metric", "last,forgetting"]
    text = fscil("compare", *results, *words, "--format", "markdown").out
    titles, *rows = cells(text)
    assert sorted(titles[:2]) == ["Bonus", "join\\_parts"]
    assert len({tuple(row[:2]) for row in rows}) == 4
    assert {cell for row in rows for cell in row[:2]} == {"", "✓"}
    assert "A tick under Bonus is 0.1." in text
    titles, *_ = cells(
        fscil("compare", *results, "--across", "novel_bonus", "--format", "markdown").out
    )
    assert titles == ["method", "0", "0.1"]
    names = [row["name"] for row in api.compare(*results[:2], labels={"a": "Ours"})]
    assert [name.startswith("Ours, calibrated") for name in names] == [True, True]
    assert "needs rows that differ" in fscil("compare", "a", "--ablation").err


def test_each_shot_count_is_a_column_with_ranks_of_its_own(store, fscil):
    blob_run(store, "a")
    names, shots = ("class_mean", "whitened"), (1, 2, 10)
    found = {
        (name, shot): api.evaluate("a", f"incremental.name={name}", shot=shot, draws=5)
        for shot in reversed(shots)
        for name in names
    }
    results = [f"a@{each['result']}" for each in found.values()]
    text = fscil("compare", *results, "--across", "shot", "--format", "markdown").out
    titles, *rows = cells(text)
    assert titles == ["method", "1-shot", "2-shot", "10-shot"]
    for place, shot in enumerate(shots, 1):
        lasts = [found[name, shot]["last"] for name in names]
        shown = [row[place].partition(" ±")[0] for row in rows]
        assert [each.strip("*") for each in shown] == [f"{last:.2f}" for last in lasts]
        assert [each.startswith("**") for each in shown] == [last == max(lasts) for last in lasts]
    assert "95% interval of a mean over 5 draws of the shots" in one_line(text)

    options = ["--kind", "sweep", "--across", "shot", "--label", "shot=Images", "-o", "a.svg"]
    assert "by Images" in one_line(fscil("plot", *results, *options).err)
    assert "<!-- Images -->" in Path("a.svg").read_text(encoding="utf-8")
    for key, cause in {"lr": "does not set rows apart", "seed": "are pooled"}.items():
        told = one_line(fscil("compare", *results, "--across", key).err)
        assert f"{cause}; give --across one of data.shot" in told

    other_way = api.evaluate("a", "incremental.name=class_mean", shot=2, way=1, draws=5)
    words = [*results, f"a@{other_way['result']}", "--across", "shot", "--format"]
    titles = [row for row in cells(fscil("compare", *words, "markdown").out) if row[0] == "method"]
    assert titles == [["method", "1-shot", "2-shot", "10-shot"], ["method", "2-shot"]]
    assert len(set(re.findall(r"\\label\{.*", fscil("compare", *words, "latex").out))) == 2


def test_a_named_run_gets_only_its_own_table_and_says_what_else_there_is(store, fscil):
    invented_run(store, "mine")
    text = fscil("compare", "mine").out
    pretrained = [r for r in published_rows() if r.dataset == "cifar100" and r.pretrained]
    assert (text.count("accuracy (%)"), re.findall(r"(?m)^▶ (\w+)", text)) == (1, ["mine"])
    assert f"Add --published all for {len(pretrained)} more rows" in one_line(text)
    for words in (["mine", "--published", "all"], []):
        assert fscil("compare", *words).out.count("accuracy (%)") == 2

    blob_run(store, "a")
    api.evaluate("a", "incremental.name=whitened")
    assert "a also has a@2" in fscil("compare", "a").out


def test_reproduced_rows_bring_no_other_table_but_a_named_row_does(store, fscil):
    line = {"seed": 0, "dataset": "cifar100", "accuracy": [50.0] * 9}
    small = measured.Measured(**line, label="small", recipe="a")
    large = measured.Measured(**line, label="large", recipe="b", pretrained=True)
    measured.merge_measured(measured.OURS, [small, large])
    invented_run(store, "mine")

    def names(*words):
        asked = fscil("compare", "mine", "--published", "reproduced", *words, "--format", "json")
        return {row["name"] for row in asked.json()["rows"]}

    assert names() == {"mine", "small (fscil-tui)"}
    assert names("--published", "casp") - names() == {"CASP", "large (fscil-tui)"}


@pytest.mark.parametrize(
    ("mark", "paper"),
    [
        ("train.lr=0.5", "CLOM"),
        ("method.temperature=8", None),
        ("features.mirror=true", None),
        ("incremental.name=teen", None),
    ],
)
def test_only_the_papers_own_method_is_set_against_its_row(store, fscil, mark, paper):
    invented_run(store, "mine", marks=[mark])
    (row,) = fscil("compare", "mine", "--published", "none", "--format", "json").json()["rows"]
    assert row["published_as"] == paper


def test_a_paper_prints_the_overrides_of_the_method_that_a_name_hides(store, fscil):
    Path("own.yaml").write_text("extends: digits/clom\nincremental: {name: teen}\n")
    blob_run(store, "filed", recipe="own.yaml")
    typed = ["incremental.name=teen", "method.positive_margin={average: 0.15}", "train.lr=0.3"]
    blob_run(store, "typed", overrides=typed)
    api.evaluate("filed", "incremental.name=whitened")

    def shown(name):
        latex = printed(fscil("compare", name, "--format", "latex").out)
        return re.findall(r"\w+\.[\w.]+=", latex.replace(r"\_", "_"))

    assert shown("filed") == shown("filed@2") == []
    assert sorted(shown("typed")) == ["incremental.name=", "method.positive_margin.average="]
    assert "incremental.name=teen" in one_line(fscil("plot", "typed", "-o", "typed.png").err)


@pytest.mark.parametrize(
    ("name", "labels", "is_printed"),
    [
        ("ctrl", [], True),
        ("mine", ["--label", "mine=CTRL-FSCIL"], True),
        ("mine", [], False),
        ("ctrl", ["--label", "ctrl=Ours"], False),
    ],
)
def test_a_row_with_a_papers_name_prints_every_change(store, fscil, name, labels, is_printed):
    marks = ["train.lr=0.5", "incremental.name=teen"]
    invented_run(store, name, "cifar100/ctrl", marks=marks)
    latex = printed(fscil("compare", name, *labels, "--published", "none", "--format", "latex").out)
    assert [mark in latex for mark in marks] == [is_printed] * 2


def test_a_figure_draws_a_runs_own_paper_unless_others_are_named(store, fscil):
    invented_run(store, "mine", "cifar100/fact", marks=["incremental.name=teen"])
    for file, words, is_drawn in (("a.svg", [], True), ("b.svg", ["--published", "CEC"], False)):
        fscil("plot", "mine", *words, "-o", file)
        assert ("FACT (published)" in Path(file).read_text()) is is_drawn


def test_a_reproduced_row_has_the_last_metrics_that_its_file_keeps(store, fscil):
    line = {"seed": 0, "dataset": "cifar100", "accuracy": [50.0] * 9, "label": "a", "recipe": "a"}
    merge = [measured.Measured(**line, harmonic_mean=31.0, novel_only=42.0)]
    measured.merge_measured(measured.OURS, merge)
    invented_run(store, "mine")
    words = ["--published", "reproduced", "--metric", "harmonic,novel-only", "--format", "json"]
    rows = fscil("compare", "mine", *words).json()["rows"]
    found = {r["name"]: (r["last_harmonic_mean"], r["last_novel_only_accuracy"]) for r in rows}
    assert found == {"a (fscil-tui)": (31.0, 42.0), "mine": (20.0, 20.0)}


def test_a_figure_says_which_curves_are_pre_trained(store, fscil):
    invented_run(store, "mine")
    for row, is_said in (("CEC", False), ("CASP", True)):
        caption = fscil("plot", "mine", "--published", row, "-o", f"{row}.png").err
        assert ("* pre-trained backbone." in one_line(caption)) is is_said


def test_a_classifiers_column_says_which_recipe_brought_its_own_settings(store, fscil):
    Path("tuned.yaml").write_text("extends: digits/clom\nincremental: {name: teen, shift: 0.3}\n")
    results = []
    for name, recipe in (("a", "digits/clom"), ("b", "digits/baseline"), ("c", "tuned.yaml")):
        blob_run(store, name, recipe=recipe)
        other = "class_mean" if name == "c" else "teen"
        results += [name, f"{name}@{api.evaluate(name, f'incremental.name={other}')['result']}"]
    latex = fscil("compare", *results, "--across", "incremental.name", "--format", "latex").out
    notes = re.findall(r"at (\w+): not the settings of the other rows \((.*?)\)", printed(latex))
    assert notes == [("teen", "incremental.shift=0.3")]


def test_latex_prints_what_matters_and_keeps_the_rest_in_comments(store, fscil):
    invented_run(store, "mine", marks=["fewer epochs (3 of 100)"])
    latex = fscil("compare", "mine", "--format", "latex").out
    text = printed(latex)
    assert "fewer epochs" in text
    assert "Table" not in text.replace(r"\begin{table", "") and "Table" in latex
    assert len(re.search(r"\\caption\{(.*?)\} \\label", text)[1]) < 400


def test_a_plugin_gives_its_citation_and_ours_cites_nobody(store, fscil):
    Path("cited.py").write_text(PLUGIN)
    blob_run(store, "a")
    for name in ("cited", "heir"):
        assert fscil("eval", "a", f"incremental.name={name}", "--plugin", "cited.py").code == 0
    Path("cited.py").unlink()

    def cited(*words):
        latex = fscil("compare", *words, "--cite", "--format", "latex").out
        return re.findall(r"(?m)^[^\\%\n]+~\\cite\{(.*?)\}", latex)

    assert (cited("a@2"), cited("a@3")) == (["zou2022clom,doe2030cited"], ["zou2022clom"])
    assert "@article{doe2030cited," in fscil("cite", "a@2").out
    assert cited("a@2", "--label", "a@2=Ours") == cited("a", "--label", "a=Ours (small)") == []


@pytest.mark.slow
def test_class_orders_with_draws_have_one_note_on_them(fscil, sweep):
    words = ["digits/baseline", "train.epochs=1", "data.base_images=12", "data.class_seed=1,2"]
    text = one_line(sweep(*words, "--draws", 3, "--name", "orders").out)
    assert (text.count("3 draws of the shots, from"), "seed 0" in text) == (1, False)
    assert "standard deviation over 2 class orders" in text
