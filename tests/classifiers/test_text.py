"""CLIP's text side, on a tiny model with random weights."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
import transformers
from PIL import Image

from fscil_tui.classifiers import CLASSIFIERS, TrainedModel
from fscil_tui.classifiers.text import text_key
from fscil_tui.data.class_names import readable
from tests.support.tiny_models import SIZE

NAMES = ["001.red_fox", "grey_owl", "n01532829", "yak"]
TEXTS = [f"a photo of a {name}." for name in ("red fox", "grey owl", "house finch", "yak")]
RUN = [
    *("cifar100/clip-zero-shot", "backbone.weights=./clip", f"transform.size={SIZE}"),
    *("data.name=folder", "data.root=photos", "data.base_classes=2", "data.way=1", "data.shot=2"),
    *("runtime.precision=fp32", "--name", "clip"),
]


@pytest.fixture
def clip():
    """The model and its processor, also saved as clip/. photos/ has three classes, new/ one."""
    letters = [each + end for each in "abcdefghijklmnopqrstuvwxyz." for end in ("", "</w>")]
    words = ["<pad>", "<unused>", "<unused too>", *letters, "<|startoftext|>", "<|endoftext|>"]
    Path("words").mkdir()
    Path("words/vocab.json").write_text(json.dumps({word: n for n, word in enumerate(words)}))
    Path("words/merges.txt").write_text("#version: 0.2\n")
    tokenizer = transformers.CLIPTokenizer.from_pretrained("words")
    layers = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1}
    layers["num_attention_heads"] = 2
    ends = {"bos_token_id": len(words) - 2, "eos_token_id": len(words) - 1}
    config = transformers.CLIPConfig(
        text_config=layers | ends | {"vocab_size": len(words)},
        vision_config=layers | {"image_size": SIZE, "patch_size": 8},
        projection_dim=12,
    )
    torch.manual_seed(0)
    model = transformers.CLIPModel(config).eval()
    images = transformers.CLIPImageProcessor(size={"shortest_edge": SIZE}, crop_size=SIZE)
    for each in (model, tokenizer, images):
        each.save_pretrained("clip")
    random = np.random.default_rng(0)
    for name in NAMES:
        (folder := Path("new" if name == "yak" else "photos", name)).mkdir(parents=True)
        for number in range(5):
            pixels = random.integers(256, size=(SIZE, SIZE, 3), dtype=np.uint8)
            Image.fromarray(pixels).save(folder / f"{number}.png")
    return model, transformers.CLIPProcessor(images, tokenizer)


@pytest.mark.slow
def test_zero_shot_scores_are_the_librarys_logits_also_for_a_taught_class(fscil, clip):
    model, processor = clip
    assert fscil("run", *RUN).code == 0
    assert fscil("teach", "clip", "new", "--name", "taught").code == 0
    found = fscil("predict", "taught", "new", "--top", "4", "--json").json()["predictions"]
    images = [Image.open(each["path"]).convert("RGB") for each in found]
    with torch.no_grad():
        output = model(**processor(text=TEXTS, images=images, padding=True, return_tensors="pt"))
        expected = output.logits_per_image / model.logit_scale.exp()
    scores = [[each["scores"][each["classes"].index(name)] for name in NAMES] for each in found]
    np.testing.assert_allclose(scores, expected, atol=1e-4)
    pytest.importorskip("onnxruntime")
    assert fscil("export", "onnx", "taught", "clip.onnx").code == 0


def test_eval_needs_no_model_and_knows_shuffled_classes_by_name(fscil, clip):
    shutil.move("new/yak", "photos")
    ran = fscil("run", *RUN, "--json").json()
    shutil.rmtree("clip")
    shuffled = fscil("eval", "clip", "--draws", "4", "--shuffle-classes", "--json").json()
    assert shuffled["last"] == pytest.approx(ran["last"])
    only_text = ["incremental.name=text_blend", "incremental.text_share=1"]
    assert fscil("eval", "clip", *only_text, "--json").json()["accuracy"] == ran["accuracy"]


def test_a_blend_by_hand():
    texts = {text_key("a"): np.array([0, 2], "f4"), text_key("b"): np.array([-3, 0], "f4")}
    settings = CLASSIFIERS.load("text_blend")(name="text_blend", text_share=0.75, shift=0.5)
    learner = settings.build(TrainedModel({"backbone": 2}, texts))
    learner.set_class_names(["a"])
    learner.learn(np.array([[3, 4], [30, -40]], "f4"), np.array([0, 0]))  # as (1, 0), once unit
    learner.set_class_names(["a", "b"])
    learner.learn(np.array([[0, 7]], "f4"), np.array([1]))  # TEEN turns it to 45 degrees
    rows = np.array([[0.25, 0.75], [0.25 / 2**0.5 - 0.75, 0.25 / 2**0.5]])
    expected = rows / np.linalg.norm(rows, axis=1, keepdims=True)
    np.testing.assert_allclose(learner.scores(np.eye(2, dtype="f4")).T, expected, rtol=1e-6)


@pytest.mark.slow
def test_a_run_without_text_says_how_to_get_it(fscil, trained):
    assert "backbone.text=" in fscil("eval", "clom", "incremental.name=zero_shot").err
    without_name = fscil("recipes", "show", "cifar100/clip-blend", "backbone.text=a photo")
    assert "needs {}" in without_name.err


def test_names_in_words():
    names = ["001.Black_footed_Albatross", "aquarium_fish", "n01532829", "7", "1.5_litres"]
    words = ["Black footed Albatross", "aquarium fish", "house finch", "7", "1.5 litres"]
    assert list(map(readable, names)) == words
