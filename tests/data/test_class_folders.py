import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from fscil_tui.data.draws import Pools
from fscil_tui.data.folders import DataFolders
from fscil_tui.data.listing import list_classes
from fscil_tui.data.own_images import OwnImages
from fscil_tui.errors import InputError
from tests.support.images import save, save_noise

ROOT = Path("photos")


def load(root=ROOT, **keys):
    return OwnImages(name="folder", root=str(root), **keys).load(DataFolders(Path("cache")))


def save_splits(*names):
    for seed, name in enumerate(names):
        save_noise(ROOT / name, seed=seed)


def test_a_folder_is_listed_by_class():
    save_noise(ROOT, "ba", count=1)
    for name in ("a/deeper/x.JPG", "loose.png", "a/.hidden.png"):
        save(ROOT / name)
    (ROOT / "empty").mkdir()
    listing = list_classes(ROOT)
    assert listing.classes == {
        "a": [ROOT / "a/0.png", ROOT / "a/deeper/x.JPG"],
        "b": [ROOT / "b/0.png"],
        "empty": [],
    }
    assert listing.loose_images == [ROOT / "loose.png"]


@pytest.mark.parametrize("splits", [["train"], ["train", "test"], ["train", "test", "val"]])
@pytest.mark.parametrize("stray", ["train/cover.png", "cover.png"])
def test_a_loose_picture_is_named_and_changes_nothing(splits, stray):
    save_splits(*splits)
    clean = load()
    save(ROOT / stray)
    found = load()
    assert (found.class_names, found.fingerprints()) == (["a", "b", "c"], clean.fingerprints())
    added = [each for each in found.warnings if each not in clean.warnings]
    assert added == [f"not used, for lying outside every class folder: photos/{stray}"]


def test_a_class_called_train_may_have_folders_of_its_own():
    save_noise(ROOT, ["bus", "train", "train/steam", "train/diesel"])
    assert (load().class_names, load().warnings) == (["bus", "train"], [])


def test_an_unknown_split_is_named_with_the_key_that_takes_it():
    save_splits("train", "eval")
    (warning,) = load().warnings
    assert "not used: eval/" in warning and warning.endswith("data.test_folder=eval")
    chosen = load(test_folder="eval")
    assert (chosen.warnings, chosen.test_names[0], len(chosen.test_names)) == (
        [],
        "eval/a/0.png",
        15,
    )
    for name, cause in {"evil": "it has eval, train", "train": "is the training folder"}.items():
        with pytest.raises(InputError, match=cause):
            load(test_folder=name)


def test_splits_of_other_names():
    save_splits("seg_train", "seg_test")
    assert "seg_test, seg_train in photos are taken as classes" in load().warnings[0]
    chosen = load(train_folder="seg_train", test_folder="seg_test")
    assert (chosen.class_names, chosen.warnings) == (["a", "b", "c"], [])


@pytest.mark.parametrize("link", ["test", "train/d", "train/a/more"])
def test_a_broken_link_is_named(link):
    save_splits("train")
    (ROOT / link).symlink_to("unmounted")
    (warning,) = load().warnings
    assert "broken links" in warning and warning.endswith(f"photos/{link}")


def test_test_images_that_are_training_images_are_named(fscil):
    save_splits("train", "test")
    assert load().warnings == []
    Image.open(ROOT / "train/b/3.png").save(ROOT / "test/a/copy.bmp")
    assert fscil("data", "show", "folder", "data.root=photos").err == (
        "warning: 1 of 16 test images are identical to a training image, which flatters the "
        "accuracy: test/a/copy.bmp = train/b/3.png\n"
    )


def test_14_bit_images_draw_a_warning_until_their_range_is_given():
    for number, name in enumerate(["a/0", "a/1", "b/0", "b/1"]):
        save(ROOT / f"{name}.png")
        Image.fromarray(np.full((8, 8), 16383 - 300 * number, "u2")).save(ROOT / f"{name}.png")
    assert "set data.pixel_range" in load().warnings[0]
    scaled = load(pixel_range=[0, 16383])
    assert (scaled.warnings, max(scaled.train_images.max(), scaled.test_images.max())) == ([], 255)


def test_names_that_are_not_utf_8(fscil, monkeypatch):
    try:
        save_noise(ROOT, ["a", "b", os.fsdecode(b"caf\xe9")])
    except OSError:
        pytest.skip("this file system takes only UTF-8")
    shutil.move(ROOT / "a/0.png", ROOT / os.fsdecode(b"a/\xff.png"))
    benchmark = load(base_classes=["caf\\xe9", "a"], shot=2)
    assert benchmark.class_names == ["a", "caf\\xe9", "b"]
    assert "a/\\xff.png" in benchmark.train_names + benchmark.test_names
    keys = ["data.root=photos", "data.base_classes=2", "data.shot=2"]
    assert "caf\\xe9" in fscil("data", "show", "folder", *keys).out
    monkeypatch.chdir(ROOT / os.fsdecode(b"caf\xe9"))
    assert "caf\\xe9 is not UTF-8" in fscil("data", "show", "folder", "data.root=.").err


def test_all_classes_are_base_classes_unless_told_otherwise(fscil):
    save_noise(ROOT, count=10)
    benchmark = load()
    assert (benchmark.base_classes, set(benchmark.train_sessions)) == (3, {0})
    assert benchmark.fingerprints() == load(base_classes=3).fingerprints()
    assert benchmark.sessions_text() == "base session (3 classes, 24 images): a, b, c"
    assert "3 base, and no later session" in fscil("data", "show", "folder", "data.root=photos").out
    assert "set data.base_classes" in load(shot=2).warnings[0]
    assert "add data.root=FOLDER" in fscil("data", "show", "folder", "data.root=null").err

    held_out = load(hold_out=1)
    assert np.bincount(held_out.train_sessions + 2).tolist() == [6, 1, 12, 5]
    assert set(held_out.test_names) < set(benchmark.train_names)

    arrays = benchmark.train_labels, benchmark.train_sessions, np.arange(24)
    pools = Pools(*arrays, None, None)
    for draw in (pools.own(), pools.drawn(0, 0, shuffle_classes=True)):
        assert (draw.shots, draw.ways, draw.places.tolist()) == ([], [], [0, 1, 2])
    assert pools.is_own and not pools.has_spares
    with pytest.raises(InputError, match="need novel classes"):
        Pools(*arrays, None, 1)


def test_base_classes_by_name():
    save_noise(ROOT, ["007", "ant", "café", "wren", "zebra"])
    benchmark = load(base_classes=["zebra/", "cafe\u0301", 7], way=1, shot=1)
    assert benchmark.sessions_text().splitlines() == [
        "base session (3 classes, 12 images): 007, café, zebra",
        "session 1 (1 class, 1 image): ant",
        "session 2 (1 class, 1 image): wren",
    ]
    for name, label in zip(benchmark.test_names, benchmark.test_labels, strict=True):
        assert name.startswith(f"{benchmark.class_names[label]}/")
    for names, cause in [(["ant", "wern"], "did you mean 'wren'"), (["007", 7], "007 twice")]:
        with pytest.raises(InputError, match=cause):
            load(base_classes=names)


def test_data_show_takes_a_recipe_and_says_where_the_shots_are_from(fscil):
    save_noise(Path("project/photos"))
    Path("project/mine.yaml").write_text(
        "extends: digits/clom\ndata: {name: folder, root: photos, base_classes: [a, c], shot: 2}"
    )
    assert "2, drawn from your images" in fscil("data", "show", "project/mine.yaml").out
    redrawn = fscil("data", "show", "project/mine.yaml", "data.shot=3", "data.shot_seed=4")
    assert "3, drawn with data.shot_seed=4" in redrawn.out
    assert "20, the standard ones" in fscil("data", "show", "digits/clom").out
    assert "did you mean 'cifar100'" in fscil("data", "show", "cifar10").err
    assert "folder data.root=project/photos" in fscil("data", "show", "project/photos").err
