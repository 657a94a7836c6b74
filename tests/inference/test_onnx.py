import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image

from fscil_tui import api
from fscil_tui.classifiers import TrainedModel
from fscil_tui.inference import onnx_export
from fscil_tui.inference.images import decode
from fscil_tui.inference.onnx_classifiers import scorer_of
from fscil_tui.methods.cec import Cec
from fscil_tui.methods.ctrl import Ctrl
from fscil_tui.methods.fact import Fact
from fscil_tui.methods.nc_fscil import NcFscil
from fscil_tui.methods.settings import Task
from fscil_tui.sessions.loop import SessionLoop
from fscil_tui.sessions.on_features import FeatureLearner
from fscil_tui.sessions.protocol import Protocol
from fscil_tui.store.provenance import Inputs
from fscil_tui.training import plan
from fscil_tui.training.augment.augmenter import Augmenter
from fscil_tui.transforms import Transform
from tests.support.helpers import ON_FEATURES, blob_features, quick_classifier
from tests.support.photos import frozen_run, save_photos

pytest.importorskip("onnxruntime")

GUIDE = (Path(__file__).parents[2] / "docs" / "predicting.md").read_text(encoding="utf-8")
# The guide's code for ONNX Runtime, which follows the metadata alone.
GUIDE_CODE = next(code for code in GUIDE.split("```python") if "InferenceSession" in code)
GUIDE_CODE = GUIDE_CODE.partition("```")[0]


def guides_resizing():
    names = {}
    exec(GUIDE_CODE.partition("session = ")[0], names)
    return names["prepared"]


@pytest.mark.parametrize("offset", [0, 1e4])
@pytest.mark.parametrize(
    ("name", "settings"),
    [
        *((name, {}) for name in ON_FEATURES),
        ("calibrated", {"join_parts": True, "novel_bonus": 0.1, "inner_weight": 0.3}),
        ("calibrated", {"shrinkage": None, "inner_weight": 0.3}),
        ("ctrl", {"objective": "finetune"}),
        ("fact", {"top": 2, "eta": 0.5}),
    ],
)
def test_every_built_in_classifier_has_the_same_scores_in_torch(name, settings, offset):
    torch.manual_seed(0)
    head, features = {}, blob_features()
    for method in (
        Ctrl(name="", hidden_width=8, embedding_width=8),
        NcFscil(name=""),
        Cec(name=""),
        Fact(name=""),
    ):
        head |= {k: t.numpy() for k, t in method.build(Task(12, 4, 8)).session_tensors().items()}
    features = replace(features, model=TrainedModel({"a": 5, "b": 7}, head))
    for array in (features.train_features, features.test_features):
        array += offset
    taught = FeatureLearner(features, quick_classifier(name, **settings))
    SessionLoop(taught).run(Protocol(features))
    learner = taught.learner
    expected = learner.scores(features.test_features)
    found = scorer_of(learner)(torch.tensor(learner.in_precision(features.test_features)))
    np.testing.assert_allclose(found, expected, rtol=1e-5, atol=1e-3 * np.ptp(expected))


@pytest.mark.parametrize("shape", [(24, 24), (12, 18), (16, 16)])
@pytest.mark.parametrize(("stretched", "known"), [(True, True), (True, False), (False, True)])
@pytest.mark.parametrize(
    "keys",
    [
        {},
        {"test_resize": 21, "interpolation": "bicubic"},
        {"test_keep_aspect": False},
        {"test_keep_aspect": False, "test_resize": 21},
    ],
)
def test_the_resizing_rule_gives_predicts_pixels(keys, stretched, known, shape):
    transform, prepared = Transform(size=16, **keys), guides_resizing()
    colours = {"mean": (0, 0, 0), "deviation": (1 / 255,) * 3}
    sides = {"height": shape[0], "width": shape[1], "shape_is_known": known}
    inputs = Inputs(base_classes=2, classes=2, stretched=stretched, **colours, **sides)
    steps = onnx_export.resizing_steps(transform, inputs)
    for file in save_photos("photos", "a", sizes=(8, 50)).glob("*/*"):
        image = decode(file, inputs, keep_aspect=transform.test_keep_aspect)
        sizes = np.array([image.size], dtype=float)
        rows = plan.stretched(
            plan.evaluation_plan(transform, sizes), image.pixels.shape[:2] / sizes
        )
        ours = Augmenter(transform, *colours.values(), 2).for_evaluation(
            torch.tensor(image.pixels)[None], torch.tensor(rows)
        )
        theirs = prepared(Image.open(file), steps)
        assert np.abs(ours[0].permute(1, 2, 0).numpy() - theirs).mean() < 0.5  # Pillow rounds


@pytest.mark.slow
def test_onnx_runtime_without_torch_gives_predicts_classes(fscil, store):
    """Of a taught run, with two views and two of its three parts."""
    keys = ["backbone.name=resnet12", "backbone.widths=[4,8,8,16]", "features.mirror=true"]
    keys += ["features.layers=[block2,block3]", "incremental.parts=[backbone,block3]"]
    keys += ["data.resolution=16", "transform.test_keep_aspect=false", "transform.test_resize=16"]
    frozen_run(store, "birds", *keys, "incremental.name=whitened")
    api.teach("birds", save_photos("new", ["é", "[x]"]), name="more")
    assert fscil("export", "onnx", "more", "birds.onnx").code == 0
    assert b"fscil_tui/" not in Path("birds.onnx").read_bytes()
    assert "add --force" in fscil("export", "onnx", "more", "birds.onnx").err
    expected = api.predict("more", "photos/test", "new", top=5)["predictions"]
    script = f"{GUIDE_CODE}\nassert 'torch' not in sys.modules"
    files = [each["path"] for each in expected]
    printed = subprocess.check_output([sys.executable, "-c", script, *files], encoding="utf-8")
    assert printed.splitlines() == [f"{e['classes'][0]} {e['path']}" for e in expected]
    assert len({each["classes"][0] for each in expected}) > 2


def test_a_model_whose_scores_differ_is_not_written(birds, monkeypatch):
    monkeypatch.setattr(onnx_export, "_exported", lambda *arguments: b"")
    monkeypatch.setattr(onnx_export, "_run", lambda content, images: np.zeros((len(images), 3)))
    with pytest.raises(api.RunError, match="nothing was written"):
        api.export_onnx("birds", "birds.onnx")
    assert not Path("birds.onnx").exists()


def test_the_extra_is_named_when_it_is_missing(fscil, monkeypatch):
    monkeypatch.setattr(onnx_export, "find_spec", lambda name: None)
    refused = fscil("export", "onnx", "any", "any.onnx")
    assert (refused.code, "pip install onnx onnxruntime onnxscript" in refused.err) == (2, True)
