import shutil
import unicodedata

import numpy as np
import pytest
import torch
from PIL import Image
from torchvision.transforms import functional as tv

from fscil_tui.data.benchmark import Selection
from fscil_tui.data.datasets.folder import OwnImages
from fscil_tui.data.fetching.data_folders import DataFolders
from fscil_tui.data.images.prepared import packed
from fscil_tui.errors import InputError
from fscil_tui.recipe.schema import Transform
from fscil_tui.stages import Train
from fscil_tui.training import plan
from fscil_tui.training.augment.augmenter import Augmenter
from fscil_tui.training.stage import Stage
from tests.support.images import save

COLOURS = {"blue": "blue", "café [x]": "brown", "green": "green", "red": "red", "white": "white"}


@pytest.fixture
def root(tmp_path):
    for name, colour in COLOURS.items():
        for number in range(5):
            save(tmp_path / "my images" / name / f"{number}.png", colour, size=(12 + number, 9))
    return tmp_path / "my images"


@pytest.fixture
def load(store):
    def read(root, **keys):
        keys = {"base_classes": 2, "way": 2, "shot": 3, "split_rule": "shuffled"} | keys
        return OwnImages(name="folder", root=str(root), **keys).load(DataFolders(store.data_folder))

    return read


def test_any_base_count_way_and_shot(root, load):
    benchmark = load(root)
    assert benchmark.class_names == list(COLOURS)
    assert np.bincount(benchmark.train_sessions + 1).tolist() == [3, 8, 6, 3]
    assert benchmark.test_labels.tolist() == [0, 1, 2, 3, 4]
    assert benchmark.test_images[3, 0, 0].tolist() == [255, 0, 0]


def test_seeds_choose_the_split_the_order_and_the_shots(root, load):
    first = load(root)
    assert load(root).fingerprints() == first.fingerprints()
    assert load(root, split_seed=1).train_names != first.train_names
    assert load(root, shot_seed=1).fingerprints()["shots"] != first.fingerprints()["shots"]
    shuffled = load(root, class_seed=1)
    assert shuffled.class_names != first.class_names
    assert sorted(shuffled.train_names) == sorted(first.train_names)


def test_clutter_and_wrapping_change_nothing(root, load, tmp_path):
    messy = tmp_path / "messy"
    shutil.copytree(root, messy / "export")
    (messy / "export/café [x]").rename(messy / "export" / unicodedata.normalize("NFD", "café [x]"))
    (messy / "export/red/4.png").rename(messy / "export/red/4.PNG")
    save(messy / "__MACOSX/export/red/0.png")
    save(messy / "export/.ipynb_checkpoints/0.png")
    for name in ("README.txt", ".DS_Store", "red/Thumbs.db", "red/._0.png", "red/0.xml"):
        (messy / "export" / name).write_text("not an image")
    for rule in ("shuffled", "by_name"):
        assert (
            load(messy, split_rule=rule).fingerprints()
            == load(root, split_rule=rule).fingerprints()
        )
    assert load(messy).class_names == list(COLOURS)


@pytest.mark.parametrize(("train", "test"), [("train", "test"), ("Train", "val")])
def test_a_split_of_its_own_is_kept(root, load, tmp_path, train, test):
    shutil.copytree(root, tmp_path / "split" / train)
    for name in COLOURS:
        save(tmp_path / "split" / test / name / "deeper/a.jpg")
    benchmark = load(tmp_path / "split")
    assert (len(benchmark.train_labels), len(benchmark.test_labels)) == (25, 5)
    shutil.rmtree(tmp_path / "split" / test / "red")
    with pytest.raises(InputError, match="only one of them has red"):
        load(tmp_path / "split")


def test_a_class_may_be_called_train(root, load):
    (root / "red").rename(root / "train")
    assert load(root).class_names[3:] == ["train", "white"]


def test_unreadable_images_and_small_classes_are_named(root, load, store):
    (root / "red/1.png").write_text("<html>")
    with pytest.raises(InputError, match=r"1 of 25 images cannot be read(.|\n)*red/1.png"):
        load(root)
    (root / "red/1.png").write_bytes((root / "red/2.png").read_bytes()[:50])
    with pytest.raises(InputError, match=r"red/1\.png"):
        load(root)
    assert list((store.data_folder / "prepared").iterdir()) == []
    (root / "empty").mkdir()
    with pytest.raises(InputError, match="empty: 0 to train on and 0 to test; it needs 3 and 1"):
        load(root)
    with pytest.raises(InputError, match="there are 6 classes"):
        load(root, base_classes=7)


def test_images_are_decoded_once_and_again_after_a_change(root, load, monkeypatch):
    first = load(root)
    with monkeypatch.context() as patch:
        patch.setattr(Image, "open", None)
        assert isinstance(load(root).train_images, np.memmap)
    save(root / "red/0.png", "black")
    assert load(root).fingerprints()["data"] != first.fingerprints()["data"]


def test_every_kind_of_image_becomes_upright_rgb(tmp_path, store):
    for mode, suffix in [("L", "jpg"), ("RGBA", "png"), ("P", "gif"), ("CMYK", "tif")]:
        save(tmp_path / f"kinds/{mode}.{suffix}", "#666", mode=mode)
    Image.fromarray(np.full((9, 12), 0x6666, dtype=np.uint16)).save(tmp_path / "kinds/deep.png")
    sideways, exif = Image.new("RGB", (9, 12)), Image.Exif()
    sideways.paste("white", (0, 0, 4, 12))
    exif[0x0112] = 6  # its left side is the top
    sideways.save(tmp_path / "phone.jpg", exif=exif)
    files = [*(tmp_path / "kinds").iterdir(), tmp_path / "phone.jpg"]
    pack = packed("kinds", files, 256, DataFolders(store.data_folder))
    assert pack.sizes.tolist() == [[9, 12]] * 6
    assert np.abs(pack.images[:5] - 102.0).max() <= 1
    assert pack.images[5, 0].min() > 200 > 50 > pack.images[5, -1].max()


def test_crops_of_packed_images_equal_torchvisions_of_the_originals(tmp_path, store):
    random, originals = np.random.default_rng(0), []
    for number, size in enumerate([(500, 375), (333, 500), (500, 200), (120, 90)] * 4):
        coarse = Image.fromarray(random.integers(256, size=(12, 12, 3), dtype=np.uint8))
        originals.append(coarse.resize(size, Image.Resampling.BICUBIC))
        originals[-1].save(tmp_path / f"{number:02}.bmp")
    pack = packed("x", sorted(tmp_path.glob("*.bmp")), 224, DataFolders(store.data_folder))
    chosen = Selection.of(pack.images, pack.sizes, np.arange(16))
    transform = Transform(size=84, crop="resized", test_resize=92, test_keep_aspect=False)
    augmenter = Augmenter(transform, (0.0,) * 3, (1 / 255,) * 3, 10)

    def apply(table):
        images = torch.tensor(pack.images[table[:, plan.IMAGE].astype(int)])
        rows = torch.tensor(plan.stretched(table.copy(), chosen.stretch))
        return augmenter.for_evaluation(images, rows)

    stage = Stage(Train(batch_size=16), [transform], chosen.rows)
    table = plan.training_plan(stage, transform, None, chosen.sizes, 0, 0)
    for row, output in zip(table.astype(int).tolist(), apply(table), strict=True):
        (top, height), (left, width) = row[plan.ROWS][:2], row[plan.COLUMNS][:2]
        expected = tv.resized_crop(originals[row[plan.IMAGE]], top, left, height, width, [84, 84])
        assert (output - tv.pil_to_tensor(expected)).abs().mean() < 1.5
    tested = apply(plan.evaluation_plan(transform, chosen.sizes))
    for original, output in zip(originals, tested, strict=True):
        expected = tv.center_crop(tv.resize(original, [92, 92]), [84])
        assert (output - tv.pil_to_tensor(expected)).abs().mean() < 1.5


def test_own_session_lists(root, load, tmp_path):
    lists = tmp_path / "lists"
    lists.mkdir()
    (lists / "session_1.txt").write_text("white/0.png\nwhite/1.png\n./red/0.png\n")
    (lists / "session_2.txt").write_bytes(b"\xef\xbb\xbfC:\\data\\blue\\3.png\r\n\r\n")
    benchmark = load(root, base_classes=None, session_lists=str(lists), unlisted="drop")
    shown = dict(zip(benchmark.train_names, benchmark.train_sessions.tolist(), strict=True))
    assert benchmark.class_names == ["red", "white", "blue"]
    assert {name: session for name, session in shown.items() if session >= 0} == {
        **dict.fromkeys(["red/0.png", "white/0.png", "white/1.png"], 0),
        "blue/3.png": 1,
    }
    for line, cause in [
        ("3.png", "give more of its path"),
        ("blue/9.png", "is not among the images"),
        ("red/1.png", "came in an earlier session"),
    ]:
        (lists / "session_2.txt").write_text(line)
        with pytest.raises(InputError, match=f"session_2.txt, line 1: .*{cause}"):
            load(root, base_classes=None, session_lists=str(lists))


def test_a_run_on_own_images(root, fscil):
    data = ["data.name=folder", "data.root=my images", "data.base_classes=3", "data.shot=2"]
    result = fscil("run", "digits/clom", *data, "--json").json()
    assert (result["classes"], result["last"]) == ([3, 5], 100)
    assert "folder:my images" in fscil("compare").out
    assert "red/" in fscil("data", "show", "folder", *data[1:]).out
