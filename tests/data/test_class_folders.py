import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from fscil_tui.data.datasets.folder import OwnImages
from fscil_tui.data.fetching.data_folders import DataFolders
from fscil_tui.data.images.class_folders import scan
from fscil_tui.data.protocol.draws import Pools
from fscil_tui.errors import InputError
from tests.support.images import save, save_noise

ROOT = Path("photos")


def load(root=ROOT, **keys):
    return OwnImages(name="folder", root=str(root), **keys).load(DataFolders(Path("cache")))


def save_splits(*names):
    for seed, name in enumerate(names):
        save_noise(ROOT / name, seed=seed)


def test_a_folder_is_listed_by_class_and_every_other_visible_file_is_accounted_for():
    save_noise(ROOT, "ba", count=1)
    for name in ("a/deeper/x.JPG", "loose.png", "a/.hidden.png", "b/1.jpe", "b/2.jp2"):
        save(ROOT / name)
    save(ROOT / "b/download", format="JPEG")
    save(ROOT / "b/raw.nef", format="TIFF")
    for name in ("README", "b/boxes.xml", "b/Thumbs.db"):
        (ROOT / name).write_text("no image")
    save(ROOT / "b/drawing.eps")  # Pillow would have Ghostscript run it
    (ROOT / "empty").mkdir()
    tree = scan(ROOT)
    assert tree.train == {
        "a": [ROOT / "a/0.png", ROOT / "a/deeper/x.JPG"],
        "b": [ROOT / "b" / name for name in ("0.png", "1.jpe", "2.jp2", "download")],
        "empty": [],
    }
    assert tree.passed_over.loose_images == [ROOT / "loose.png"]
    others = [each.name for each in tree.passed_over.other_files]
    assert others == ["README", "boxes.xml", "drawing.eps", "raw.nef"]


@pytest.mark.parametrize(
    ("train", "test"),
    [("train/{}", "test/{}"), ("{}/train", "{}/test"), ("{}", "{}/Val"), ("{}", "test/{}")],
)
@pytest.mark.parametrize("wrapper", ["", "export"])
def test_every_layout_of_one_split_gives_the_same_benchmark(train, test, wrapper):
    save_noise(Path("plain/train"))
    save_noise(Path("plain/test"), count=2, seed=1)
    for name in "abc":
        shutil.copytree(f"plain/train/{name}", ROOT / wrapper / train.format(name))
        shutil.copytree(f"plain/test/{name}", ROOT / wrapper / test.format(name))
    assert load().fingerprints() == load("plain").fingerprints()
    assert (load().class_names, len(load().test_labels), load().warnings) == (list("abc"), 6, [])


def test_a_test_folder_in_only_some_classes_is_refused():
    save_noise(ROOT, ["a", "a/test", "b"])
    with pytest.raises(InputError, match="only one of them has b"):
        load()


def test_groups_beside_each_other_are_refused_with_keys_that_work():
    save_splits("images", "segmentations")
    with pytest.raises(InputError, match=r"class_depth=1.*train_folder=images,"):
        load()
    assert load(train_folder="images").class_names == ["a", "b", "c"]
    assert load(train_folder=".").class_names == ["images", "segmentations"]


def test_a_test_folder_without_labels_gives_way_to_one_with_them():
    save_splits("train", "val")
    save(ROOT / "test/0001.png")
    assert load().test_names[0] == "val/a/0.png"
    assert load().warnings == ["not used: test/ in photos"]


def test_an_image_keeps_its_side_as_the_folder_grows():
    save_noise(ROOT, count=40)
    before = load()
    assert 0.1 < len(before.test_names) / 120 < 0.3
    for number, name in enumerate(["a/00.png", "a/15b.png", "b/zz.png", "d/0.png", "d/1.png"]):
        save(ROOT / name, size=(5 + number, 5))
    after = load()
    assert set(before.train_names) <= set(after.train_names)
    assert set(before.test_names) <= set(after.test_names)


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
    assert load(class_depth=1).class_names == ["bus", "train"]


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
    with pytest.raises(InputError, match=r"data.train_folder=seg_train,"):
        load()
    chosen = load(train_folder="seg_train", test_folder="seg_test")
    assert (chosen.class_names, chosen.warnings) == (["a", "b", "c"], [])


@pytest.mark.parametrize("link", ["test", "train/d", "train/a/more"])
def test_a_broken_link_is_named(link):
    save_splits("train")
    (ROOT / link).symlink_to("unmounted")
    (warning,) = load().warnings
    assert "broken links" in warning and warning.endswith(f"photos/{link}")


def test_test_images_that_are_training_images_are_not_scored(fscil, store):
    save_splits("train", "test")
    keys = ["digits/baseline", "data.name=folder", "data.root=photos", "train.epochs=1", "--json"]
    clean = fscil("run", *keys, "--name", "clean").json()
    Image.open(ROOT / "train/b/3.png").save(ROOT / "test/b/copy.bmp")
    found = fscil("run", *keys, "--name", "copied").json()
    assert (found["accuracy"], clean["warnings"]) == (clean["accuracy"], [])
    assert found["warnings"] == [
        "left out 1 of 16 test images, for having the pixels of a training image: test/b/copy.bmp"
    ]
    assert fscil("mistakes", "copied", "--json").json()["test_images"] == 15
    shutil.rmtree(ROOT / "test/a")
    shutil.copytree(ROOT / "train/a", ROOT / "test/a")
    with pytest.raises(InputError, match="every test image of a is also a training image"):
        load()


def test_14_bit_images_are_refused_until_their_range_is_given():
    for number, name in enumerate(["a/0", "a/1", "b/0", "b/1"]):
        save(ROOT / f"{name}.png")
        Image.fromarray(np.full((8, 8), 16383 - 300 * number, "u2")).save(ROOT / f"{name}.png")
    with pytest.raises(InputError, match=r"give it as data\.pixel_range"):
        load()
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
    benchmark = load(split_rule="shuffled")
    assert (benchmark.base_classes, set(benchmark.train_sessions)) == (3, {0})
    assert benchmark.fingerprints() == load(base_classes=3, split_rule="shuffled").fingerprints()
    assert benchmark.sessions_text() == "base session (3 classes, 24 images): a, b, c"
    assert "3 base, and no later session" in fscil("data", "show", "folder", "data.root=photos").out
    assert "only with data.base_classes" in fscil("run", "folder/dinov2", "data.shot=2").err
    assert "add data.root=FOLDER" in fscil("data", "show", "folder", "data.root=null").err

    held_out = load(hold_out=1, split_rule="shuffled")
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
    benchmark = load(base_classes=["zebra/", "cafe\u0301", 7], way=1, shot=1, split_rule="shuffled")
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
