"""Weights as people have them are read whole, or refused."""

import shutil
from pathlib import Path

import peft
import pytest
import timm
import torch
import transformers
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from safetensors.torch import load_file, save_file
from timm.models._hub import save_for_hf

from fscil_tui.backbones import BACKBONES
from fscil_tui.errors import InputError

IMAGES = torch.randn(2, 3, 16, 16, generator=torch.Generator().manual_seed(0))
TIMM = {"img_size": 16, "patch_size": 8, "embed_dim": 16, "depth": 1, "num_heads": 2}


def features(library, weights, **keys):
    paths = {"weights": weights} | {k: v for k, v in keys.items() if k == "architecture"}
    keys |= {key: str(Path(path).absolute()) for key, path in paths.items()}
    backbone = BACKBONES.load(library)(name=library, **keys)
    backbone.normalisation()
    with torch.no_grad():
        return backbone.build()[0].eval()(IMAGES)


def saved(library, folder):
    """The model, and a function that gives any such model's features."""
    torch.manual_seed(0)
    if library == "timm":
        model = timm.create_model("vit_tiny_patch16_224", num_classes=3, **TIMM).eval()
        model.pretrained_cfg["input_size"] = (3, 16, 16)
        save_for_hf(model, folder, model_args=TIMM, safe_serialization=True)
        return model, lambda m: m.forward_head(m.forward_features(IMAGES), pre_logits=True)
    sizes = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2, "patch_size": 8}
    config = transformers.ViTConfig(intermediate_size=16, image_size=16, **sizes)
    (model := transformers.ViTForImageClassification(config).eval()).save_pretrained(folder)
    transformers.ViTImageProcessor().save_pretrained(folder)
    return model, lambda m: m.vit(IMAGES).last_hidden_state[:, 0]


def with_lora(model):
    layers = [
        name for name, _ in model.named_modules() if name.endswith(("qkv", "v_proj", "value"))
    ]
    config = peft.LoraConfig(r=2, lora_alpha=6, target_modules=layers, init_lora_weights=False)
    return peft.get_peft_model(model, config)


def assert_same(found, expected):
    torch.testing.assert_close(found, expected.detach(), atol=1e-4, rtol=1e-4)


@pytest.fixture(params=["timm", "transformers"])
def library(request):
    return request.param


@pytest.mark.slow
def test_an_adapter_is_merged_wherever_it_lies(library):
    model, of = saved(library, "base")
    untuned, tuned = of(model), with_lora(model)
    shutil.copytree("base", "beside")
    for folder in ("alone", "beside"):
        tuned.save_pretrained(folder)
    torch.save(tuned.state_dict(), "unmerged.pth")
    expected = of(tuned.merge_and_unload())
    assert not torch.allclose(expected, untuned, atol=1e-2)
    assert_same(features(library, "beside"), expected)
    assert_same(features(library, "alone", architecture="base"), expected)
    assert_same(features(library, "unmerged.pth", architecture="base", lora_alpha=6.0), expected)
    with pytest.raises(InputError, match=r"backbone\.lora_alpha"):
        features(library, "unmerged.pth", architecture="base")
    tensors = load_file(file := "beside/adapter_model.safetensors")
    save_file(tensors | {"base_model.model.other.lora_A.weight": torch.ones(2, 16)}, file)
    with pytest.raises(InputError, match=r"other\.lora_A"):
        features(library, "beside")
    shutil.move("alone/adapter_model.safetensors", "alone/adapter_model.bin")
    with pytest.raises(InputError, match="needs both"):
        features(library, "alone", architecture="base")


@pytest.mark.slow
@pytest.mark.parametrize("prefix", ["", "module.", "module.backbone."])
def test_one_file_loads_with_or_without_a_training_checkpoints_wrapper(library, prefix):
    model, of = saved(library, "base")
    own = {prefix + name: each + 0.01 for name, each in model.state_dict().items()}
    teacher = {name: each + 1 for name, each in own.items()}
    torch.save({"teacher": teacher, "student": own, "epoch": 3} if prefix else own, "vit.pth")
    model.load_state_dict({name.removeprefix(prefix): each for name, each in own.items()})
    assert_same(features(library, "vit.pth", architecture="base"), of(model))
    with pytest.raises(InputError, match=r"backbone\.architecture="):
        features(library, "vit.pth")


@pytest.mark.slow
def test_a_pooler_that_was_never_trained_is_not_the_feature():
    model, of = saved("transformers", "copy")
    transformers.AutoModel.from_pretrained("copy").save_pretrained("copy")
    assert_same(features("transformers", "copy"), of(model))


@pytest.mark.slow
def test_safetensors_from_a_pull_request_load_offline(monkeypatch):
    repo, (main, request) = Path("hub/models--someone--vit").absolute(), ("a" * 40, "b" * 40)
    model, of = saved("transformers", repo / "snapshots" / main)
    for part in (f"snapshots/{request}", f".no_exist/{main}", "refs/refs/pr"):
        (repo / part).mkdir(parents=True)
    shutil.move(repo / "snapshots" / main / "model.safetensors", repo / "snapshots" / request)
    (repo / ".no_exist" / main / "model.safetensors").touch()
    (repo / "refs/main").write_text(main)
    (repo / "refs/refs/pr/1").write_text(request)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(repo.parent))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    backbone = BACKBONES.load("transformers")(name="transformers", weights="someone/vit")
    assert_same(backbone.build()[0].eval()(IMAGES).detach(), of(model))


@pytest.mark.slow
@pytest.mark.parametrize("form", ["folder", "file"])
@settings(max_examples=12, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.data(), st.sampled_from(["add", "drop", "rename"]), st.sampled_from(["lora_A", "prompts"])
)
def test_a_changed_file_gives_the_same_features_or_is_refused(library, form, data, change, word):
    model, of = saved(library, "model")
    tensors = load_file("model/model.safetensors")
    name = data.draw(st.sampled_from(sorted(tensors)))
    is_head = name.startswith(("head", "classifier"))
    if change != "drop":
        tensors[f"{name.rpartition('.')[0]}.{word}".lstrip(".")] = tensors[name].clone()
    if change != "add":
        del tensors[name]
    save_file(tensors, file := "model/model.safetensors" if form == "folder" else "one.safetensors")
    try:
        found = (
            features(library, "model")
            if form == "folder"
            else features(library, file, architecture="model")
        )
    except InputError:
        return
    assert is_head, (name, change)
    assert_same(found, of(model))
