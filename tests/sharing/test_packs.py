import json
import shutil
import tracemalloc
import zipfile
from pathlib import Path

import h5py
import pytest

from fscil_tui import api, plugins
from fscil_tui.sharing import layout, packing, unpacking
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
    api.evaluate("clom", "incremental.name=teen", validation=True)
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
    assert (outcome.code, "not scored" in outcome.out) == (2, True)
    assert fscil("unpack", "p.zip", "--store", "new").code == 0
    assert not Path("ran").exists()
    (copy,) = Path("new/runs/a/plugins").glob("*/mine.py")
    assert fscil("verify", "p.zip", "--plugin", copy).code == 0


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
    assert [each.name for each in Path("new").rglob("*")] == ["runs"]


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
