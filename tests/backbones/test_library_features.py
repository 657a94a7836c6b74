"""Our features against the libraries' own, from the same pictures."""

from pathlib import Path

import numpy as np
import pytest
import timm
import torch
import transformers
from timm.models._hub import save_for_hf

from fscil_tui.backbones.hub import Timm, Transformers
from fscil_tui.backbones.processors import colour_rule
from fscil_tui.errors import InputError
from tests.support.tiny_models import SIZE, pictures, save_tiny

CLASSIFIER = "ForImageClassification"


@pytest.fixture(autouse=True)
def without_gradients():
    with torch.no_grad():
        yield


def built(kind=Transformers, **keys):
    backbone = kind(name="any", weights=str(Path("net").absolute()), **keys)
    return backbone, *backbone.build()


def ours(size=SIZE, **keys):
    backbone, network, dimension = built(**keys)
    mean, std = map(torch.tensor, backbone.normalisation())
    pixels = torch.tensor(np.stack(pictures(size))) / 255
    features = network.eval()(((pixels - mean) / std).permute(0, 3, 1, 2))
    assert features.shape == (4, dimension)
    return features


def assert_same(found, expected):
    spread = expected.std(dim=0).mean()  # the tolerance is far below what tells pictures apart
    assert spread > 0
    torch.testing.assert_close(found, expected.flatten(1), rtol=0, atol=0.01 * spread)


def classifier_input(model, processor):
    seen = []
    last = model.classifier if hasattr(model, "classifier") else model.head
    last.register_forward_pre_hook(lambda _, inputs: seen.append(inputs[0]))
    model(**processor(images=pictures(), return_tensors="pt"))
    return seen[0]


@pytest.mark.slow
@pytest.mark.parametrize(
    "family",
    [
        *("Beit", "CLIP", "ConvNext", "Cvt", "DeiT", "EfficientNet", "IJepa", "MobileViT"),
        "Data2VecVision",
        *("PoolFormer", "ResNet", "Segformer", "Siglip", "SwiftFormer", "Swin", "ViT"),
    ],
)
def test_a_fine_tuned_model_gives_what_its_classifier_reads(family):
    expected = classifier_input(*save_tiny("net", family, CLASSIFIER))
    assert_same(ours(), expected)


@pytest.mark.parametrize(
    ("family", "kind", "feature"),
    [
        ("Dinov2", "Model", lambda model, x: model(**x).pooler_output),
        ("Dinov2", CLASSIFIER, lambda model, x: model.dinov2(**x).pooler_output),
        ("ViT", "Model", lambda model, x: model(**x).pooler_output),
        ("CLIP", "Model", lambda model, x: model.vision_model(**x).pooler_output),
        ("Siglip", "Model", lambda model, x: model.vision_model(**x).pooler_output),
        ("CLIPVision", "ModelWithProjection", lambda model, x: model.vision_model(**x)[1]),
        ("IJepa", "Model", lambda model, x: model(**x).last_hidden_state.mean(dim=1)),
        ("ViTMAE", "Model", lambda model, x: model(**x).last_hidden_state[:, 0]),
    ],
)
def test_a_pre_trained_model_gives_its_usual_feature(family, kind, feature):
    model, processor = save_tiny("net", family, kind)
    assert_same(ours(), feature(model, processor(images=pictures(), return_tensors="pt")))


def test_clips_projected_embedding():
    model, processor = save_tiny("net", "CLIP", "Model")
    inputs = processor(images=pictures(), return_tensors="pt")
    normalised = torch.nn.functional.normalize(ours(projection=True))
    assert_same(normalised, model(input_ids=torch.tensor([[1, 2]]), **inputs).image_embeds)
    model, _ = save_tiny("net", "CLIPVision", "ModelWithProjection")
    assert_same(ours(projection=True), model(**inputs).image_embeds)
    for family in ("CLIP", "ViT"):
        save_tiny("net", family, CLASSIFIER)
        with pytest.raises(InputError, match=r"backbone\.projection=false"):
            built(projection=True)


@pytest.mark.parametrize(("family", "kind"), [("ViT", CLASSIFIER), ("CLIP", "Model")])
def test_a_vit_at_another_size_under_the_names_that_checkpoints_hold(family, kind):
    model, processor = save_tiny("net", family, kind)
    inputs = processor(pictures(48), do_resize=False, do_center_crop=False, return_tensors="pt")
    body = model.vit if family == "ViT" else model.vision_model
    outputs = body(**inputs, interpolate_pos_encoding=True)
    expected = outputs.last_hidden_state[:, 0] if family == "ViT" else outputs.pooler_output
    assert_same(ours(size=48), expected)
    names = [name for name in built()[1].state_dict() if "pooler" not in name]
    assert names == [f"network.{name}" for name in body.state_dict()]


def test_a_timm_vit_at_another_size():
    small = {"depth": 1, "embed_dim": 48}
    model = timm.create_model("vit_tiny_patch16_224", **small).eval()
    Path("net").mkdir()
    save_for_hf(model, "net", model_args=small, safe_serialization=True)
    network = built(Timm)[1]
    for size in (224, 64):
        images = torch.randn(3, 3, size, size)
        model.set_input_size(img_size=size)
        expected = model.forward_head(model.forward_features(images), pre_logits=True)
        torch.testing.assert_close(network(images), expected)
    with pytest.raises(InputError, match=r"transform\.size=224"):
        network(torch.zeros(1, 3, 40, 40))


def test_what_cannot_be_followed_is_refused():
    def squaring(images, return_tensors):
        return {"pixel_values": (torch.tensor(np.array(images)) / 255).permute(2, 0, 1)[None] ** 2}

    with pytest.raises(ValueError, match="does more to colours"):
        colour_rule(squaring)
    with pytest.raises(ValueError, match="not one whole image"):
        colour_rule(transformers.Siglip2ImageProcessor())
    transformers.BartConfig().save_pretrained("net")
    with pytest.raises(InputError, match="has a decoder"):
        built()
