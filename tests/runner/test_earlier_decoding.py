import numpy as np
from PIL import Image

from fscil_tui.data import packing
from fscil_tui.data.decoding import read_image_as_in_0_1
from fscil_tui.store.features import read_features


def test_a_released_run_on_transparent_images_goes_on_with_its_pixels(
    fscil, store, tmp_path, monkeypatch
):
    random = np.random.default_rng(0)
    for number in range(18):
        (folder := tmp_path / "images" / "abc"[number % 3]).mkdir(parents=True, exist_ok=True)
        Image.fromarray(random.integers(256, size=(8, 8, 4), dtype="u1")).save(
            folder / f"{number}.png"
        )
    data = ["data.name=folder", "data.root=images", "data.base_classes=2", "data.shot=2"]
    with monkeypatch.context() as released:
        released.setattr(
            packing, "read_image", lambda file, pixel_range: read_image_as_in_0_1(file)
        )
        released.setattr(packing, "PACK_FORMAT", 1)
        released.setattr("fscil_tui.runner.provenance.__version__", "0.1.0")
        assert fscil("run", "digits/baseline", *data, "train.epochs=1", "--name", "old").code == 0
    run = store.run("old")
    before = read_features(run.features_file).test_features
    run.features_file.unlink()
    resumed = fscil("resume", "old")
    assert (resumed.code, "wrongly decoded images" in resumed.err) == (0, True)
    np.testing.assert_array_equal(read_features(run.features_file).test_features, before)
