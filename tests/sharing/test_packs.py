import json
import shutil
import tracemalloc
import zipfile
from pathlib import Path

import h5py
import numpy as np
import pytest
from safetensors import safe_open
from safetensors.torch import load_file, save_file

from fscil_tui import api, plugins
from fscil_tui.sessions.loop import Scored
from fscil_tui.sessions.protocol import Session
from fscil_tui.sharing import layout, packing, unpacking
from fscil_tui.sharing.tolerance import NearTies, tie_widths
from fscil_tui.store.store import Store
from tests.support.helpers import TINY, blob_run, one_line
from tests.support.images import colours

PLUGIN = """
import os
from fscil_tui.classifiers.class_mean import ClassMean

os.makedirs("ran", exist_ok=True)


class Mine(ClassMean):
    pass
"""


def edited(path, changes):
    """A copy of the pack with these members replaced by what each function makes of them."""
    with zipfile.ZipFile(path) as old, zipfile.ZipFile("edited.zip", "w") as new:
        members = {name: old.read(name) for name in old.namelist()}
        for name, content in (members | {n: f(members.get(n)) for n, f in changes.items()}).items():
            new.writestr(name, content)
    return "edited.zip"


def with_values(**values):
    return lambda content: json.dumps(json.loads(content) | values)


@pytest.mark.slow
def test_a_sweep_moves_to_another_store_and_does_not_train_again(sweep, fscil):
    words = ["digits/baseline", *TINY, "--seeds", 2, "--name", "main"]
    sweep(*words)
    assert fscil("pack", "main", "-o", "main.zip").code == 0
    assert "add --force" in fscil("pack", "main", "-o", "main.zip").err
    assert "2 runs and the sweep main" in fscil("unpack", "main.zip", "--store", "other").err
    assert api.compare("main", store="other") == api.compare("main")
    assert "0 to do" in sweep(*words, "--store", "other").err
    assert "already had" in fscil("unpack", "main.zip", "--store", "other").err
    assert len(list(Path("other/runs").iterdir())) == 2


def test_a_taken_name_is_refused_before_anything_is_added(store, fscil):
    for name in "ab":
        blob_run(store, name)
    fscil("pack", "a", "b", "-o", "p.zip")
    blob_run(other := Store(Path("other").absolute()), "b")
    assert "something else called b" in one_line(fscil("unpack", "p.zip", "--store", "other").err)
    assert other.names() == ["b"]


@pytest.mark.slow
def test_verify_scores_from_the_weights_and_from_the_features(trained, fscil):
    api.evaluate("clom", draws=3, shot=2)
    api.evaluate("clom", "incremental.name=teen", way=1)
    fscil("pack", "clom", "ctrl", "-o", "p.zip", "--anonymous")
    for options, basis in (([], "weights"), (["--from", "features"], "features")):
        verdicts = fscil("verify", "p.zip", "--json", "--store", "new", *options).json()
        assert [(each["from"], each["agrees"]) for each in verdicts] == [(basis, True)] * 4
        assert verdicts[0]["found"] == trained.run("clom").result(1).accuracy
    assert not list(Path("new/runs").iterdir())

    novel = trained.run("clom").result(1).novel_accuracy
    claim = with_values(novel_accuracy=[None, novel[1] + 2, novel[2]])
    outcome = fscil("verify", edited("p.zip", {"runs/clom/results/1.json": claim}))
    assert outcome.code == 1
    assert "2.00 DIFFERS" in one_line(outcome.out)


def test_forged_features_pass_alone_but_not_against_the_weights(trained, fscil):
    with h5py.File(trained.run("clom").features_file, "r+") as file:
        file["test_features"][:] = file["prototypes"][()][file["test_labels"][()]]
    assert api.evaluate("clom")["last"] == 100
    trained.run("clom").details_file(1).with_suffix(".json").unlink()
    fscil("pack", "clom", "-o", "p.zip")
    assert [fscil("verify", "p.zip", *each).code for each in (["--from", "features"], [])] == [0, 1]


def test_a_plug_in_runs_only_when_it_is_named(store, fscil):
    Path("mine.py").write_text(PLUGIN)
    api.load_plugin("mine.py")
    blob_run(store, "a", overrides=["incremental.name=mine"])
    fscil("pack", "a", "-o", "p.zip", "--anonymous")
    plugins.unload_all()
    shutil.rmtree("ran")
    outcome = fscil("verify", "p.zip", "--store", "new")
    assert (outcome.code, "not checked" in outcome.out) == (2, True)
    assert fscil("unpack", "p.zip", "--store", "new").code == 0
    assert not Path("ran").exists()
    (copy,) = Path("new/runs/a/plugins").glob("*/mine.py")
    assert fscil("verify", "p.zip", "--from", "features", "--plugin", copy).code == 0


@pytest.mark.slow
def test_an_anonymous_pack_names_no_host_user_or_folder(store, sweep, fscil, monkeypatch):
    monkeypatch.setattr("platform.node", lambda: "gpu7.uni-example.org")
    monkeypatch.setattr("getpass.getuser", lambda: "kpetrov")
    root = colours("secret lab/kpetrov/birds", images=8)
    Path(root, "stray.png").write_bytes(Path(root, "c0/0.png").read_bytes())
    Path("secret lab/mine.yaml").write_text("extends: digits/baseline\ndescription: by KPetrov\n")
    Path("secret lab/mine.py").write_text(f"# (c) kpetrov{PLUGIN}")
    keys = ["data.name=folder", "data.root=secret lab/kpetrov/birds", "data.base_classes=2"]
    keys += ["data.shot=2", "incremental.name=mine", "--plugin", "secret lab/mine.py"]
    assert sweep("secret lab/mine.yaml", *TINY, *keys, "--name", "main").code == 0
    assert "left out the plug-in mine.py" in fscil("pack", "main", "-o", "p.zip", "--anonymous").err
    with zipfile.ZipFile("p.zip") as archive:
        content = b"".join(
            name.encode() + archive.read(name) for name in archive.namelist()
        ).lower()
    for word in ("secret", "lab/", "kpetrov", "gpu7", "uni-example", Path.cwd().name):
        assert word.lower().encode() not in content
    options = ["--store", "new", "--plugin", "secret lab/mine.py", "--json"]
    (verdict,) = fscil("verify", "p.zip", "--data", root, *options).json()
    assert verdict["from"] == "weights"

    blob_run(store, "kpetrov-2")
    assert "holds 'kpetrov'" in fscil("pack", "kpetrov-2", "-o", "q.zip", "--anonymous").err


@pytest.mark.parametrize(
    "name",
    [
        "../x",
        "/x",
        "runs/a/../../x",
        "runs/a/plugins/00/../../../../x",
        "data/x",
        "runs/b/run.json",
    ],
)
def test_no_member_is_written_outside_its_run(store, fscil, name):
    blob_run(store, "a")
    fscil("pack", "a", "-o", "p.zip")
    outcome = fscil("unpack", edited("p.zip", {name: lambda _: b""}), "--store", "new")
    assert (outcome.code, "which no pack does" in one_line(outcome.err)) == (2, True)
    assert {each.name for each in Path("new").rglob("*")} <= {"runs", "locks", "packs"}


def test_bad_packs_get_their_cause(store, fscil, monkeypatch):
    run = blob_run(store, "a")
    fscil("pack", "a", "-o", "p.zip")

    def cause(path):
        return one_line(fscil("unpack", path, "--store", "new").err)

    Path("cut.zip").write_bytes(Path("p.zip").read_bytes()[:-100])
    assert "is not a whole pack" in cause("cut.zip")
    assert "cannot name a run" in cause(edited("p.zip", {"pack.json": with_values(runs=[".."])}))
    assert "upgrade fscil-tui" in cause(edited("p.zip", {"pack.json": with_values(format=9)}))
    with h5py.File(run.features_file, "r+") as file:
        file["head/w"] = h5py.ExternalLink("other.h5", "/")
    linked = {"runs/a/features.h5": lambda _: run.features_file.read_bytes()}
    assert "has links" in cause(edited("p.zip", linked))
    monkeypatch.setattr(layout, "MAX_BYTES", 1000)
    assert "a pack's limits are" in cause("p.zip")
    assert Store(Path("new")).names() == []


def test_the_folders_and_processes_of_another_store_are_forgotten(store, fscil):
    blob_run(store, "a")
    fscil("pack", "a", "-o", "p.zip")
    owner = {"host": "elsewhere", "pid": 1, "started": 0, "job": "7"}
    changes = {
        "runs/a/run.json": with_values(data_folder="/somewhere"),
        "runs/a/status.json": with_values(state="queued", owner=owner),
    }
    fscil("unpack", edited("p.zip", changes), "--store", "new")
    run = Store(Path("new")).run("a")
    assert (run.info().data_folder, run.status().state) == (None, "stopped")


def test_packing_and_unpacking_stream(store):
    with blob_run(store, "a").checkpoint_file.open("wb") as file:
        file.truncate(64 * 2**20)
    tracemalloc.start()
    packing.pack(store, ["a"], Path("p.zip"), anonymous=True, force=False)
    unpacking.unpack(Store(Path("new").absolute()), Path("p.zip"))
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 8 * 2**20
    assert Path("new/runs/a/checkpoint.safetensors").stat().st_size == 64 * 2**20


def edit(file, change):
    change(record := json.loads(file.read_bytes()))
    file.write_text(json.dumps(record))


def with_random_weights(run):
    with safe_open(run.checkpoint_file, "pt") as file:
        metadata = file.metadata()
    tensors = load_file(run.checkpoint_file)
    tensors |= {name: each.flip(0) for name, each in tensors.items() if each.dim() == 4}
    save_file(tensors, run.checkpoint_file, metadata)


def with_other_features(run):
    with h5py.File(run.features_file, "r+") as file:
        file["test_features"][0] = file["test_features"][1]


def four_images_more(record):
    record["accuracy"][-1] += 0.8


EDITS = {
    "its weights do not give": with_random_weights,
    "do not give its test_features": with_other_features,
    "in its status": lambda run: edit(run.status_file, four_images_more),
    "off by up to 0.80": lambda run: edit(run.path / "results/1.json", four_images_more),
    "lacks the mark data.base_images=30": lambda run: edit(
        run.path / "results/1.json", lambda record: record.update(marks=[])
    ),
    "is on digits (40-shot), not on digits": lambda run: run.recipe_file.write_text(
        run.recipe_file.read_text().replace("  shot: null", "  shot: 40")
    ),
    "its backbone is ResNet-20": lambda run: edit(
        run.info_file, lambda record: record.update(backbone="ResNet-8")
    ),
}


@pytest.mark.slow
@pytest.mark.parametrize("fault", EDITS)
def test_whatever_was_edited_fails(fscil, trained, fault):
    EDITS[fault](trained.run("clom"))
    assert fscil("pack", "clom", "-o", "p.zip").code == 0
    outcome = fscil("verify", "p.zip")
    assert (outcome.code, fault in " ".join(outcome.err.split())) == (1, True), outcome.err


def test_near_ties_by_hand():
    scores = np.array([[1, 0.9999, 0], [1, 0.9, 0], [0.9999, 1, 0], [0, 0, 1]])
    session = Session(1, list("abc"), np.arange(0), np.arange(0))
    scored = Scored(None, session, [2, 3], scores, np.array([0, 0, 0, 2]))
    ties = NearTies([tie_widths(0.001, scored)])
    keys = ("accuracy", "base_accuracy", "novel_accuracy")
    assert [ties.allowed((key, 1)) for key in keys] == pytest.approx([50, 200 / 3, 0])


MEANS = """
from fscil_tui.classifiers.class_mean import ClassMean

class Mine(ClassMean):
    def build(self, model):
        learner = super().build(model)
        embed = learner.embed
        learner.embed = lambda features: embed(features + {})
        return learner
"""


@pytest.mark.slow
def test_each_result_takes_its_own_version_of_a_plug_in(fscil, trained):
    for shift in (0, 3):
        Path("mine.py").write_text(MEANS.format(shift))
        assert fscil("eval", "clom", "incremental.name=mine", "--plugin", "mine.py").code == 0
    plugins.unload_all()
    fscil("pack", "clom", "-o", "all.zip")
    assert "--run-plugins" in fscil("verify", "all.zip").err
    assert fscil("verify", "all.zip", "--plugin", "mine.py").code == 2
    assert fscil("verify", "all.zip", "--run-plugins").code == 0
    fscil("pack", "clom@2", "-o", "one.zip")
    with zipfile.ZipFile("one.zip") as archive:
        names = archive.namelist()
        (copy,) = (archive.read(name) for name in names if name.endswith("mine.py"))
    assert copy.decode() == MEANS.format(0)
    assert sorted(Path(name).name for name in names if "/results/" in name) == ["2.json", "2.npz"]
    assert fscil("verify", "one.zip", "--run-plugins").code == 0


def test_a_pack_opens_unzipped_and_zipped_again_and_clears_what_a_kill_left(fscil, trained):
    left = [Path(".p.zip.0123.tmp"), trained.runs_folder / ".pack-killed" / "pack.json"]
    left[1].parent.mkdir()
    for file in left:
        file.touch()
    fscil("pack", "clom", "-o", "p.zip")
    shutil.unpack_archive("p.zip", "top/results")
    for litter in ("top/results/runs/.DS_Store", "top/results/._pack.json"):
        Path(litter).touch()
    for pack in ("top/results", shutil.make_archive("again", "zip", "top")):
        assert fscil("verify", pack, "--from", "features").code == 0
    assert not any(map(Path.exists, left))


def test_a_removed_results_number_is_never_given_again(fscil, trained):
    api.evaluate("clom", "incremental.name=teen")
    assert [fscil("rm", "clom@2").code for _ in range(2)] == [0, 2]
    assert api.evaluate("clom")["result"] == 3
    assert trained.run("clom").result_numbers() == [1, 3]
