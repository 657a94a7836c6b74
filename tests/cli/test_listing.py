import pytest

from fscil_tui.runner.launching import Launch, create_run
from tests.support.helpers import invented_run, one_line
from tests.support.invented_sweeps import two_methods
from tests.support.scenes import fill_store


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("tag:final dataset:cifar100 last>49", ["margins"]),
        ("TAG:Final", ["margins"]),
        ("tag:fin", []),
        ("dataset:cifar100 last <= 48", ["plain"]),
        ("last=50.00% method:clom seed:0", ["margins"]),
        ('note:"table 2"', ["margins"]),
        ("state:stopped backbone:resnet protocol:standard", ["stopped"]),
        ("argin", ["margins"]),
        ("dataset:cifar100 train.lr>0.02 method.positive_weight = 1", ["margins"]),
        ("weight_decay=5e-4 dataset!=digits method.relation_mapping=True", ["margins"]),
        ("backbone.widths=[2,2,4,4] state:stopped lr>=0.1", ["stopped"]),
        ("train.lr<0.001", []),
        ("epochs==100 method.name=clom,baseline method:baseline,ctrl", ["plain"]),
    ],
)
def test_a_filter_chooses_runs(fscil, text, names):
    fill_store()
    assert [run["run"] for run in fscil("runs", text, "--json").json()] == names


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("tags:x", "did you mean 'tag'"),
        ("last>5,5", "needs a number"),
        ("tag>1", "is no number"),
        ("train.lrr>1", "did you mean 'train.lr'"),
        ("train.nesterov>0", "is no number"),
        ("train.lr=", "needs a value"),
        ("batch=32", "no run has the key 'batch'"),
        ("average<0", "could be method.negative_margin.average or"),
    ],
)
def test_a_bad_filter_gets_its_cause(fscil, store, text, cause):
    create_run(store, Launch("digits/clom"))
    assert cause in fscil("runs", text).err


def test_tags_and_a_note_reach_a_sweeps_runs_and_a_bad_one_changes_nothing(fscil):
    store = fill_store()
    fscil("tag", "grid", "a", "b", "--note", "[red]x")
    assert "cannot be a tag" in fscil("tag", "grid/1", "c", "d e").err
    assert fscil("tag", "grid/1", "--remove", "a").out.endswith(":  b  [red]x\n")
    assert "[red]x" in fscil("show", "grid/1").out
    assert "has the runs 1 to 1" in fscil("show", "grid/2").err
    assert fscil("tag", "margins", "--note", "").out == "margins:  final\n"
    assert store.run("margins").annotations().note == ""


def test_80_columns_keep_each_run_on_one_line_with_its_whole_name(fscil):
    store = fill_store()
    invented_run(store, "a-long-name-for-a-run", marks=["train.lr=0.2"])
    create_run(store, Launch("digits/icarl", ["data.hold_out=2"], "replay"))
    lines = fscil("runs").out.splitlines()
    assert max(map(len, lines[:9])) <= 80
    assert [line[:3] for line in lines[9:]] == ["(1)", "(2)", "(3)"]
    assert "train.lr" not in "".join(lines)
    shown = one_line("\n".join(lines))
    assert "a-long-name-for-a-run cifar100 standard clom 100 done" in shown
    assert "replay digits validation icarl 6 queued" in shown
    assert "grid/1 seed=0" in shown


def test_tags_in_any_script_and_a_sweeps_own_notes_are_kept(fscil, store):
    (first, *_), _ = two_methods(store)
    for tag in ("पक्षी", "ที่สุด", "cafe\u0301"):
        assert fscil("tag", first.name, tag).code == 0
        assert len(fscil("runs", f"tag:{tag}", "--json").json()) == 1
    assert [fscil("tag", "main", "--note", note).code for note in ("all", "again")] == [0, 0]
    fscil("tag", first.name, "--note", "mine")
    assert (fscil("tag", "main", "--note", "all").code, first.annotations().note) == (2, "mine")


def test_runs_are_told_apart_by_the_keys_in_which_they_differ(fscil, store, monkeypatch):
    for words in ([], ["train.lr=0.03"], ["train.lr=0.03", "method.negative_margin.upper=-0.4"]):
        create_run(store, Launch("digits/clom", words))
    create_run(store, Launch("digits/ctrl"))  # its other keys are no news beside its method
    titles, *rows = map(one_line, fscil("runs").out.splitlines())
    assert titles == "run dataset protocol method lr negative_margin.upper state"
    assert [row.split()[3:-1] for row in rows[2:]] == [["clom", "0.03", "-0.4"], ["ctrl", "0.1"]]
    monkeypatch.setenv("COLUMNS", "50")
    rows = list(map(one_line, fscil("runs").out.splitlines()))
    assert rows[3].endswith("negative_margin.upper=-0.4")


def test_a_narrow_list_still_says_that_its_runs_are_on_validation(fscil, store, monkeypatch):
    create_run(store, Launch("digits/clom", ["data.hold_out=2"]))
    monkeypatch.setenv("COLUMNS", "30")
    assert "validation" in fscil("runs").out
