import csv
import json
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image
from safetensors.torch import save_file

from fscil_tui import api
from fscil_tui.backbones.hub import Transformers
from fscil_tui.backbones.resnet18 import ResNet18
from fscil_tui.classifiers.adapting.learner import AdaptingLearner
from fscil_tui.data.images import prepared
from fscil_tui.inference.predictor import Predictor
from fscil_tui.inference.stored_result import StoredResult
from fscil_tui.store.image_paths import ImagePaths
from fscil_tui.store.run_features import stored_features
from tests.support.helpers import QUICK, TINY, one_line
from tests.support.photos import (
    accuracy,
    as_made_by_0_1,
    frozen_run,
    save_photos,
)
from tests.support.projects import plugin_files

FORMAT_1 = Path(__file__).parents[1] / "stores" / "format-1"


def files_tested(run):
    return list(map(Path, ImagePaths.of_run(run).test.values()))


def assert_gives_cached_features(store, run, files):
    encoder = Predictor(StoredResult.find(store, run.name), "cpu", "auto").files
    found = np.vstack([each.features for each in encoder.encode(files)])
    np.testing.assert_allclose(found, stored_features(run).test_features, rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize(
    ("name", "keys"),
    [
        ("clom", []),
        ("ctrl", []),
        ("clom", ["incremental.name=whitened", "incremental.parts=[positive]"]),
    ],
)
def test_the_test_images_give_the_results_accuracy(trained, digits, name, keys):
    result = api.evaluate(name, *keys) if keys else {"result": 1}
    number = result["result"]
    answer = api.predict(f"{name}@{number}", digits / "test")
    assert accuracy(answer) == trained.run(name).result(number).accuracy[-1]


@pytest.mark.parametrize(
    "keys",
    [
        ["runtime.precision=auto"],
        ["features.mirror=true", "features.layers=[block3]", "transform.turns=2"],
        ["transform.test_keep_aspect=false", "data.resolution=100"],
    ],
)
def test_photos_give_the_cached_features_from_the_runs_folder_alone(store, keys):
    run = frozen_run(store, "birds", *keys)
    files = [Path(str(file).replace("photos/test", "later")) for file in files_tested(run)]
    shutil.move("photos/test", "later")
    shutil.rmtree("photos")
    shutil.rmtree(store.data_folder)
    assert_gives_cached_features(store, run, files)


@pytest.mark.parametrize(
    ("sizes", "has_pack"), [((25, 60), False), ((12, 13), False), ((8, 40), True)]
)
def test_a_released_run_does_without_the_shape_of_its_images(store, sizes, has_pack):
    run = frozen_run(store, sizes=sizes)
    files = files_tested(run)
    if not has_pack:
        shutil.rmtree(store.data_folder)
    assert_gives_cached_features(store, as_made_by_0_1(run), files)


def assert_is_refused_and_made_anew(fscil, run):
    fault = "no longer gives the run's features"
    save_photos("new", "z")
    for words in (["predict", run.name, "new"], ["teach", run.name, "new", "--name", "more"]):
        refused = fscil(*words)
        assert (refused.code, fault in one_line(refused.err)) == (2, True), refused.err
    assert api.evaluate(run.name)["accuracy"] == run.result(1).accuracy
    assert [fscil(verb, run.name).code for verb in ("compare", "mistakes")] == [0, 0]
    command = refused.err.partition("make it anew with: fscil")[2]
    assert fscil(*shlex.split(command), "--name", "anew").code == 0
    assert api.predict("anew", "new")["predictions"]


def test_a_released_run_on_wrongly_decoded_images_is_refused(fscil, store, monkeypatch):
    (test := Path("photos/test/a")).mkdir(parents=True)
    Image.new("RGBA", (30, 30), (200, 0, 0, 9)).save(test / "faint.png")
    with monkeypatch.context() as patch:
        patch.setattr(prepared, "read_image", lambda file, **_: Image.open(file).convert("RGB"))
        patch.setattr(prepared, "PACK_FORMAT", 1)
        run = as_made_by_0_1(frozen_run(store))
    assert_is_refused_and_made_anew(fscil, run)
    run.features_file.unlink()
    refused = fscil("resume", run.name)
    assert (refused.code, "start a new run" in one_line(refused.err)) == (2, True), refused.err
    assert run.result(1).accuracy


def test_a_released_run_whose_images_are_gone_predicts_with_a_warning(store):
    as_made_by_0_1(frozen_run(store))
    shutil.move("photos", "elsewhere")
    with pytest.warns(UserWarning, match="cannot be checked"):
        assert accuracy(api.predict("birds", "elsewhere/test")) > 40


@pytest.mark.slow
@pytest.mark.parametrize(
    ("family", "colours"),
    [("IJepa", [(0.5, 0.5, 0.5)] * 2), ("MobileViT", [(0.0, 0.0, 0.0), (1.0, 1.0, 1.0)])],
)
def test_a_released_run_with_other_pooling_or_colours_is_refused(
    fscil, store, monkeypatch, family, colours
):
    from tests.support.tiny_models import save_tiny

    model, _ = save_tiny("model", family, "Model")

    class AsReleased(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.network = model

        def forward(self, images):
            outputs = self.network(pixel_values=images)
            return outputs.get("pooler_output", outputs.last_hidden_state[:, 0])

    keys = ["backbone.name=transformers", "backbone.weights=./model"]
    with monkeypatch.context() as patch:
        patch.setattr(Transformers, "build", lambda self: (AsReleased(), 16))
        patch.setattr(Transformers, "normalisation", lambda self: colours)
        run = frozen_run(store, "old", *keys, "transform.size=32", "transform.test_resize=32")
    assert_is_refused_and_made_anew(fscil, as_made_by_0_1(run))
    assert api.predict(as_made_by_0_1(store.run("anew")).name, "new")["predictions"]


def test_sessions_are_trained_at_most_once_more(store, digits, monkeypatch):
    shutil.copytree(FORMAT_1, store.path)
    first = api.predict("ctrl", digits / "test", top=3)
    assert accuracy(first) == pytest.approx(store.run("ctrl").result(1).accuracy[-1], abs=0.7)
    fresh = api.evaluate("ctrl")
    with monkeypatch.context() as patch:
        patch.setattr(AdaptingLearner, "_adapt", None)
        assert api.predict("ctrl", digits / "test", top=3) == first
        found = api.predict(f"ctrl@{fresh['result']}", digits / "test")
        assert accuracy(found) == pytest.approx(fresh["last"], abs=0.7)
    store.run("ctrl").learner_file(fresh["result"]).unlink()
    assert api.predict(f"ctrl@{fresh['result']}", digits / "test") == found
    store.run("ctrl").learner_file(1).write_text("damaged")
    assert api.predict("ctrl", digits / "test", top=3) == first
    with pytest.warns(UserWarning, match="other shots"):
        assert api.predict("ctrl@2", digits / "1")["predictions"]
    with pytest.raises(api.InputError, match="no backbone"):
        api.predict("imported", digits / "1")
    with pytest.raises(api.InputError, match="no result yet"):
        api.predict("stopped", digits / "1")


@pytest.mark.slow
@pytest.mark.parametrize("recipe", ["finetune", "icarl"])
def test_sessions_on_images_predict_with_their_final_model(fscil, trained, digits, recipe):
    weights = ["--checkpoint", trained.run("clom").checkpoint_file, "incremental.train.epochs=3"]
    result = fscil("run", f"digits/{recipe}", *QUICK, *weights, "--name", "x", "--json").json()
    assert accuracy(api.predict("x", digits / "test")) == result["last"]
    assert api.mistakes("x")["wrong"] == round(5 * (100 - result["last"]))
    save_photos("new")
    base_model = api.evaluate("x", "incremental.name=class_mean")
    assert accuracy(api.predict("x@2", digits / "test")) == base_model["last"]
    assert api.teach("x@2", "new", name="y")["new_classes"] == ["a", "b", "c"]


def test_a_base_only_result_knows_the_base_classes(fscil, digits):
    result = fscil("run", "digits/clom", *TINY, "--base-only", "--name", "x", "--json").json()
    predictor = api.Predictor("x")
    answer = predictor.predict(*(digits / "test" / name for name in predictor.class_names))
    assert (len(predictor.class_names), accuracy(answer)) == (6, result["accuracy"][0])


def test_unreadable_files_are_named_and_the_rest_predicted(fscil, birds):
    good = sorted(map(str, Path("photos/test/a").iterdir()))
    Path("photos/test/a/0 cut.png").write_bytes(Path(good[0]).read_bytes()[:60])
    Path("empty").mkdir()
    outcome = fscil("predict", "birds", "photos/test/a", "absent.jpg", "empty", "--json")
    answer = json.loads(outcome.out)
    assert outcome.code == 2
    assert [each["path"] for each in answer["predictions"]] == good
    faults = [each["path"] for each in answer["unreadable"]]
    assert sorted(faults) == ["absent.jpg", "empty", "photos/test/a/0 cut.png"]
    assert all(path in outcome.err for path in faults)
    assert api.predict("birds", "photos/test/a", "absent.jpg", "empty") == answer


def test_the_three_forms_agree_and_names_stay_text(fscil, store):
    frozen_run(store, classes=["=1+1", "[b]x", "é,y"])
    shutil.copy("photos/test/é,y/1-0.png", file := "two\nlines")
    (found,) = fscil("predict", "birds", file, "--top", 9, "--json").json()["predictions"]
    assert sorted(found["classes"]) == ["=1+1", "[b]x", "é,y"]
    assert found["scores"] == sorted(found["scores"], reverse=True)
    text = fscil("predict", "birds", file, "--top", 9, "--format", "csv").out
    (row,) = csv.DictReader(text.splitlines(keepends=True))
    assert (row["path"], float(row["score_3"])) == (file, found["scores"][2])
    assert [row[key] for key in ("class", "class_2", "class_3")] == [
        name.replace("=", "'=") for name in found["classes"]
    ]
    lines = fscil("predict", "birds", file, "--top", 2).out.splitlines()[2:]
    assert [line.split() for line in lines] == [
        [found["classes"][0], f"{found['scores'][0]:.3f}", "two\\nlines"],
        [found["classes"][1], f"{found['scores'][1]:.3f}"],
    ]


def test_a_photo_reaches_an_array_data_set_by_its_centre(trained, digits):
    (file, *_) = (digits / "1" / "six").iterdir()
    wide = Image.new("RGB", (20, 8), "black")
    wide.paste(Image.open(file), (6, 0))
    wide.save("wide.png")
    own, padded = api.predict("clom", file, "wide.png")["predictions"]
    assert padded["scores"] == pytest.approx(own["scores"])


OTHER_FEATURES = """
import fscil_tui.methods.head as base
for each in list(globals().values()):
    if isinstance(each, type) and issubclass(each, base.Head) and each.__module__ == __name__:
        each.parts = lambda self, features: [features.flip(1)]
"""


@pytest.mark.slow
def test_plug_ins_run_only_when_named(fscil, digits):
    named = plugin_files()
    keys = ["method.name=mine", "incremental.name=nearest_mean"]
    result = fscil("run", "digits/clom", *TINY, *keys, *named, "--name", "x", "--json").json()
    for some in ([], named[2:]):
        refused = fscil("predict", "x", digits / "1", *some)
        assert (refused.code, "--plugin" in refused.err) == (2, True)
    assert (
        accuracy(fscil("predict", "x", digits / "test", *named, "--json").json()) == result["last"]
    )
    assert fscil("mistakes", "x").code == 0
    pytest.importorskip("onnxruntime")
    refused = fscil("export", "onnx", "x", "x.onnx", *named)
    assert "incremental.name=nearest_mean cannot be exported" in refused.err
    assert fscil("teach", "x", save_photos("new"), "--name", "y", *named).code == 0
    assert fscil("rm", "x").code == 0
    assert "that y keeps" in fscil("predict", "y", "new").err
    with Path("lab/my_head.py").open("a") as file:
        file.write("# edited\n")
    assert fscil("predict", "y", "new", *named).code == 0
    with Path("lab/my_head.py").open("a") as file:
        file.write(OTHER_FEATURES)
    for words in (["predict", "y", "new"], ["teach", "y", save_photos("z", "z"), "--name", "z"]):
        refused = fscil(*words, *named)
        assert (refused.code, "the code of mine has changed" in refused.err) == (2, True)


@pytest.mark.slow
def test_a_frozen_model_needs_the_weights_that_it_had(fscil, store, trained):
    """One process checks the quick path too: no library that takes seconds to import."""
    save_file(ResNet18(None, 0).state_dict(), "weights.safetensors")
    frozen_run(store, "birds", "backbone.name=resnet18", "backbone.weights=weights.safetensors")
    api.evaluate("ctrl")
    trained.run("ctrl").learner_file(2).unlink()  # so that its sessions train
    script = (
        "import sys; from fscil_tui import api; assert 'torch' not in sys.modules\n"
        "api.teach('birds', 'new', name='more'); api.predict('more', 'new')\n"
        "api.predict('ctrl@2', 'new')\n"
        "print(*sorted({'torchvision', 'timm', 'torch._dynamo', 'scipy'} & set(sys.modules)))"
    )
    save_photos("new", "de")
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "\n"
    save_file(ResNet18(None, 0).state_dict(), "weights.safetensors")
    for name in ("birds", "more"):
        refused = fscil("predict", name, "new")
        assert (refused.code, "has other weights" in refused.err) == (2, True)


@pytest.mark.online
def test_timms_resnet18_is_loaded_as_ours(store):
    keys = ["backbone.name=timm", "backbone.weights=resnet18"]
    try:
        run = frozen_run(store, "birds", *keys)
    except api.InputError as error:
        pytest.skip(f"the model hub cannot be reached: {error}")
    assert_gives_cached_features(store, run, files_tested(run))


def test_a_lost_checkpoint_is_named(fscil, trained, digits):
    trained.run("clom").checkpoint_file.unlink()
    refused = fscil("predict", "clom", digits / "1")
    assert (refused.code, "checkpoint.safetensors is gone" in refused.err) == (2, True)


def test_every_file_in_a_folder_is_predicted_or_accounted_for(fscil, store):
    frozen_run(store)
    Path("today").mkdir()
    kinds = {"a.jpe": "JPEG", "b.jp2": "JPEG2000", "c.heif": "HEIF", "download": "JPEG"}
    for name, kind in kinds.items():
        Image.open("photos/test/a/1-0.png").save(Path("today", name), kind)
    Path("today/notes.txt").write_text("no image")
    done = fscil("predict", "birds", "today", "--json")
    assert [Path(each["path"]).name for each in done.json()["predictions"]] == list(kinds)
    assert "passed over 1 file that Pillow does not read as images: today/notes.txt" in done.err


def test_the_api_takes_what_notebooks_pass(store):
    frozen_run(store)
    files = sorted(Path("photos/test/a").iterdir())
    expected = api.predict("birds", *files, top=2)["predictions"]
    assert api.predict("birds", files, top=np.int64(2))["predictions"] == expected
    in_memory = api.predict("birds", [Image.open(file) for file in files], top=2)["predictions"]
    assert in_memory == [each | {"path": None} for each in expected]
    with pytest.raises(api.InputError, match=r"PIL\.Image\.fromarray"):
        api.predict("birds", np.zeros((8, 8, 3)))
    by_words = api.evaluate("birds", "incremental.name=whitened")
    by_keys = api.evaluate("birds", {"incremental": {"name": "whitened"}})
    assert (by_keys["incremental"], by_keys["last"]) == (by_words["incremental"], by_words["last"])
    arrays = api.export_features("birds")
    assert api.score(arrays, {"incremental.name": "whitened"})["last"] == by_words["last"]
    assert len(api.mistakes("birds", limit=np.int64(1))["mistakes"]) == 1
    with pytest.raises(api.InputError, match="no class '3'"):
        api.mistakes("birds", true=3)
