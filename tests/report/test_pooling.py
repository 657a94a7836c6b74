"""Which results are pooled as seeds, paired over draws, and put in one table."""

import json
import os
import shutil
from pathlib import Path

import numpy as np
import pytest

from fscil_tui import api
from fscil_tui.backbones.settings import ResNet18
from fscil_tui.migration import runs as migrated_runs
from fscil_tui.store.exchange import REQUIRED
from tests.support.helpers import TINY, as_released, blob_features, blob_run, one_line
from tests.support.projects import own_project

FROZEN = ["method.name=frozen", "--device", "cpu"]


def rows_of(fscil, *references):
    rows = fscil("compare", *references, "--per-seed", "--format", "json").json()["rows"]
    ours = [row for row in rows if row["kind"] == "run"]
    return {row["results"][0].removesuffix("@1"): row for row in ours}


def pools(fscil, *references):
    rows = rows_of(fscil, *references).values()
    return sorted({tuple(row["seeds"]["runs"]) for row in rows if row["seeds"]})


@pytest.mark.slow
@pytest.mark.parametrize("released", [False, True])
def test_images_count_and_their_place_does_not(fscil, store, released):
    recipe = own_project("first")
    fscil("run", recipe, *FROZEN, "--name", "a")
    shutil.copytree("first/images", "renamed")
    fscil(
        "run", recipe, "data.root=renamed", "runtime.previews=1", "seed=1", *FROZEN, "--name", "b"
    )
    fscil("run", own_project("first", seed=1), "seed=2", *FROZEN, "--name", "changed")
    for run in store.runs():
        assert fscil("eval", run.name, "--draws", 3).code == 0
        if released:
            as_released(run)
    assert pools(fscil) == [("a", "b")]
    assert rows_of(fscil)["changed"]["dataset"] == "folder:images (as tested by changed)"
    drawn = rows_of(fscil, "a@2", "b@2", "changed@2")
    assert drawn["b@2"]["paired"]["differences"]["last"]["interval"] >= 0
    assert drawn["changed@2"]["paired"] is None


@pytest.mark.parametrize("released", [False, True])
def test_another_shot_on_own_images_is_another_table(fscil, store, released):
    recipe = own_project(".")
    for shot in (1, 2):
        fscil("run", recipe, f"data.shot={shot}", *FROZEN, "--name", f"k{shot}")
        if released:
            as_released(store.run(f"k{shot}"))
    assert rows_of(fscil, "k1")["k1"]["dataset"] == "folder:images"
    label = "folder:images (2+2 classes, 1-way 1-shot, 6 test images)"
    rows = rows_of(fscil, "--dataset", "folder:images")
    assert (rows["k1"]["dataset"], rows["k2"]["dataset"]) == (label, label.replace("1-s", "2-s"))
    assert list(rows_of(fscil, "--dataset", label)) == ["k1"]
    assert "one data set at a time" in fscil("plot", "k1", "k2").err


@pytest.mark.slow
def test_weights_count_and_the_resolved_tag_is_recorded(fscil, store, monkeypatch):
    import torch
    import torchvision

    monkeypatch.setattr(ResNet18, "resolved_weights", lambda self: "resnet18.tag")
    words = [own_project("."), "backbone.name=resnet18", "backbone.weights=w.pth", *FROZEN]
    words += ["incremental.name=ranpac", "incremental.width=8"]  # which the seed changes
    for seed, name in enumerate(("old", "new", "again")):
        if name != "again":
            torch.save(torchvision.models.resnet18().state_dict(), "w.pth")
        assert fscil("run", *words, "--seed", seed, "--name", name).code == 0
    assert pools(fscil) == [("new", "again")]
    assert "weights resnet18.tag" in one_line(fscil("show", "old").out)
    for name in ("old", "new"):
        as_released(store.run(name))
    assert pools(fscil) == [("new", "again")]
    os.remove("w.pth")
    assert pools(fscil, "old", "new") == []


def test_seeds_of_the_released_version_pool_with_new_ones_at_one_parse(fscil, store, monkeypatch):
    words = ["digits/clom", *TINY[2:], *FROZEN]
    for seed in range(3):
        fscil("run", *words, "--seed", seed, "--name", f"s{seed}")
    for run in store.runs()[:2]:  # these knew one key less
        as_released(run).recipe_file.write_text(
            run.recipe_file.read_text().replace("checkpoint: null\n", "")
        )
    parsed, parse = [], migrated_runs.stored_layer
    monkeypatch.setattr(migrated_runs, "_RECIPES", {})
    monkeypatch.setattr(migrated_runs, "stored_layer", lambda p: parsed.append(p) or parse(p))
    assert pools(fscil) == [("s0", "s1", "s2")]
    assert len(parsed) == 1


def test_an_edited_classifier_is_not_pooled_with_its_earlier_self(fscil, store, package):
    for seed in range(3):
        if seed == 2:
            package.edit("my_classifier", "-1 *", "+1 *")
        words = [f"seed={seed}", "incremental.name=nearest_mean"]
        blob_run(store, f"s{seed}", overrides=words)
    assert pools(fscil) == [("s0", "s1")]
    assert "but other code" in one_line(fscil("compare").out)


def arrays(seed=0, keys=REQUIRED):
    return {key: getattr(blob_features(seed, noise=1.5), key) for key in keys}


@pytest.mark.parametrize("released", [False, True])
def test_imports_pair_only_by_ids_of_their_own(fscil, store, released):
    ids = {"train_ids": 7 + np.arange(160), "test_ids": np.arange(80)}
    for name, each in {
        "a": arrays(),
        "b": arrays(1),
        "c": arrays() | ids,
        "d": arrays(1) | ids,
    }.items():
        api.import_features(each, name=name)
        api.evaluate(name, draws=3)
        if released:
            as_released(store.run(name))
    api.evaluate("a", "incremental.name=teen", draws=3)
    assert "train_ids" not in api.export_features("a")

    def paired(first, second):
        return rows_of(fscil, first, second)[second]["paired"]["differences"] is not None

    assert [paired("a@2", "a@3"), paired("a@2", "b@2"), paired("c@2", "d@2")] == [True, False, True]


def cifar_like(test_images):
    labels, tests = np.repeat(np.arange(100), 5), np.repeat(np.arange(100), test_images // 100)
    rows = np.eye(100, dtype="f4")
    sessions = np.where(labels < 60, 0, 1 + (labels - 60) // 5)
    return dict(
        zip(REQUIRED, (rows[labels], labels, sessions, 2 * rows[tests], tests), strict=True)
    )


@pytest.mark.parametrize("released", [False, True])
def test_an_import_is_ranked_only_on_the_whole_test_set_and_if_it_says_how_it_began(
    fscil, store, released
):
    api.import_features(cifar_like(100), name="few", dataset="cifar100", pretrained=True)
    api.import_features(cifar_like(10_000), name="silent", dataset="cifar100")
    api.import_features(cifar_like(10_000), name="fair", dataset="cifar100", pretrained=False)
    if released:
        as_released(store.run("few")), as_released(store.run("silent"))
    rows = rows_of(fscil)
    assert rows["few"]["dataset"] == "cifar100 (60+40 classes, 5-way 5-shot, 100 test images)"
    assert (rows["silent"]["pretrained"], rows["fair"]["pretrained"]) == (None, False)
    tables = fscil("compare", "--dataset", "cifar100", "--format", "markdown").out.split("### ")
    (unstated,) = (table for table in tables if "silent" in table)
    assert unstated.startswith("CIFAR-100, pre-training not stated")
    assert "CLOM" not in unstated
    assert ["CLOM" in table for table in tables if "fair" in table] == [True]
    assert "pretrained" not in api.export_features("silent")


def test_runs_shows_marks(fscil, store):
    blob_run(store, "short", overrides=["train.epochs=1"])
    blob_run(store, "plain")
    assert [run["marks"] for run in fscil("runs", "--json").json()] == [
        ["fewer epochs (1 of 6)"],
        [],
    ]
    assert one_line(fscil("runs").out).endswith("(1) fewer epochs (1 of 6)")


def test_a_run_whose_identity_is_damaged_stands_alone(fscil, store):
    for seed in range(2):
        run = blob_run(store, f"s{seed}", overrides=[f"seed={seed}"])
        Path(run.path, "provenance.json").write_text(json.dumps({"identity": [1]}))
    assert (pools(fscil), len(rows_of(fscil))) == ([], 2)
