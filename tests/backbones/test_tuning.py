"""LoRA, adapters and prompts, on tiny ViTs of both libraries."""

import re
import shlex
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors.torch import load_file

from fscil_tui.backbones.hub import Transformers
from fscil_tui.backbones.tuned_layers import tuned
from fscil_tui.backbones.tuning import Tuning
from fscil_tui.backbones.vit import Vit
from fscil_tui.errors import InputError
from fscil_tui.recipe.loading import load_recipe
from tests.support.helpers import QUICK
from tests.support.photos import save_digits
from tests.support.tiny_models import save_tiny
from tests.support.tiny_vit import DIMENSION, FOR_THREE_BLOCKS, on_tiny_vit
from tests.support.trainers import first_batch, make_trainer

SHORT = [*QUICK, "train.optimizer=adamw", "train.lr=0.01"]


def tiny_timm():
    return load_recipe("digits/baseline", on_tiny_vit()).backbone.build()[0]


def tiny_transformer(folder, family, kind, **keys):
    save_tiny(folder / "model", family, kind)
    return Transformers(name="transformers", weights=str(folder / "model"), **keys).build()[0]


@pytest.mark.parametrize(
    ("family", "kind", "keys"),
    [
        ("ViT", "Model", {}),
        ("ViT", "ForImageClassification", {}),
        ("Dinov2", "Model", {}),
        ("CLIP", "Model", {"projection": True}),
        ("timm", "", {}),
    ],
)
@pytest.mark.parametrize("name", ["lora", "adapter"])
def test_tuning_starts_from_the_librarys_own_features(tmp_path, family, kind, keys, name):
    network = tiny_timm() if family == "timm" else tiny_transformer(tmp_path, family, kind, **keys)
    images = torch.randn(3, 3, 48, 48)  # not their usual size
    expected, vit = network(images).detach(), tuned(network, Tuning(name=name))
    torch.testing.assert_close(vit(images), expected, atol=1e-4, rtol=1e-4)
    with torch.no_grad():
        for each in (p for p in vit.parameters() if p.requires_grad):
            each.normal_()
    assert (vit(images) - expected).abs().max() > 0.01
    torch.testing.assert_close(vit.untuned(images), expected, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("family", ["Swin", "ResNet", "Siglip", "IJepa", "Beit"])
def test_any_other_network_is_refused(tmp_path, family):
    with pytest.raises(InputError, match="plain ViT"):
        Vit(tiny_transformer(tmp_path, family, "Model"))


def test_prompts_equal_tokens_that_are_appended_and_dropped():
    library, images = tiny_timm().network, torch.randn(2, 3, 8, 8)
    vit = tuned(tiny_timm(), Tuning(name="prompts", blocks=[0, 2], tokens=4))
    tokens = library._pos_embed(library.patch_embed(images))
    for number, block in enumerate(library.blocks):
        prompts = torch.zeros(0, DIMENSION) if number == 1 else vit.blocks[number].prompts
        tokens = block(torch.cat([tokens, prompts.expand(2, -1, -1)], dim=1))[:, :5]
    torch.testing.assert_close(vit(images), library.norm(tokens)[:, 0])
    torch.testing.assert_close(vit.after(1, vit.up_to(1, images)), vit(images))


def test_lora_equals_its_product_added_to_the_query_and_value_weights():
    network, images = tiny_timm(), torch.randn(2, 3, 8, 8)
    vit = tuned(tiny_timm(), Tuning(name="lora", blocks=[1], rank=2, scale=0.5))
    trained = [each for each in vit.parameters() if each.requires_grad]
    assert sum(map(torch.numel, trained)) == 4 * 2 * DIMENSION
    with torch.no_grad():
        query_a, query_b, value_a, value_b = (each.normal_(std=0.3) for each in trained)
        query, _, value = network.network.blocks[1].attn.qkv.weight.chunk(3)
        query += 0.5 * query_b @ query_a
        value += 0.5 * value_b @ value_a
    torch.testing.assert_close(vit(images), network(images))


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        (["backbone.tuning.name=lore"], "backbone.tuning.name: should be 'lora'"),
        (["backbone.tuning.name=lora", "backbone.tuning.blocks=[3]"], "this ViT has 0 to 2"),
        (["backbone.tuning.name=lora", "method.name=frozen"], "method.name=baseline"),
        (["method.name=aper"], "choose it with backbone.tuning.name"),
        (["method.name=casp"], "method.mix_block: there is no block 5"),
    ],
)
def test_a_mistake_names_its_key(keys, words):
    with pytest.raises(InputError, match=re.escape(words)):
        make_trainer(*on_tiny_vit(), *keys, recipe="digits/baseline")


def test_the_seed_does_not_change_which_weights_a_run_started_from():
    keys = [*on_tiny_vit(), "backbone.tuning.name=adapter"]
    first, second = (make_trainer(*keys, f"seed={n}", recipe="digits/baseline") for n in (0, 1))
    assert first.model.loaded_fingerprint == second.model.loaded_fingerprint


def test_a_clipped_step_moves_by_the_learning_rate_times_the_limit():
    plain = ["train.clip_norm=0.01", "train.weight_decay=0", "train.nesterov=false"]
    trainer = make_trainer(*plain, "runtime.precision=fp32", recipe="digits/baseline")
    before = torch.nn.utils.parameters_to_vector(p.contiguous() for p in trainer.model.parameters())
    trainer.step.optimisers.set_lr(2)
    trainer.step.accumulate(first_batch(trainer))
    trainer.step.update()
    after = torch.nn.utils.parameters_to_vector(p.contiguous() for p in trainer.model.parameters())
    assert (after - before).norm().item() == pytest.approx(0.02, rel=1e-3)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("method", "keys"),
    [
        ("baseline", ["backbone.tuning.name=lora", "features.layers=[blocks.1]"]),
        ("clom", ["backbone.tuning.name=prompts", "incremental.name=icarl"]),
        ("asp", ["incremental.name=asp"]),
        ("sec_prompt", ["incremental.name=sec_prompt", "incremental.train.epochs=2"]),
    ],
)
def test_a_tuned_run_from_training_to_onnx(fscil, store, tmp_path, method, keys):
    words = [f"method.name={method}", *on_tiny_vit(), *FOR_THREE_BLOCKS.get(method, [])]
    words = ["digits/baseline", *words, *SHORT, *keys]
    ran = fscil("run", *words, "--name", "whole", "--json")
    accuracy, checkpoint = ran.json()["accuracy"], store.run("whole").checkpoint_file
    assert accuracy[0] > 40  # chance is 17
    assert re.search(r"training [\d,]+ of [\d,]+ parameters", ran.err)
    assert [name for name in load_file(checkpoint) if re.search("ends|mlp|norm", name)] == []
    again = fscil("run", *words, "--checkpoint", checkpoint, "--json").json()["accuracy"]
    # Sessions that take steps draw their batches after those of base training.
    assert again == pytest.approx(accuracy, abs=5 if method in ("clom", "sec_prompt") else 1e-9)

    save_digits(tmp_path)
    predictions = fscil("predict", "whole", "test", "--json").json()["predictions"]
    right = [each["classes"][0] == Path(each["path"]).parent.name for each in predictions]
    assert 100 * np.mean(right) == pytest.approx(accuracy[-1])
    assert fscil("run", *words, "--name", "base", "--base-only").code == 0
    taught = fscil("teach", "base", "1", "--test", "test", "--name", "taught", "--json").json()
    assert taught["accuracy"] == pytest.approx(accuracy[:2], abs=3)
    pytest.importorskip("onnxruntime")
    assert fscil("export", "onnx", "whole", "whole.onnx").code == 0  # which checks the scores


def test_the_guides_prompt_method(fscil, store):
    page = (Path(__file__).parents[2] / "docs/transformers.md").read_text(encoding="utf-8")
    ((name, code),) = re.findall(r"```python\n# (\S+)\n(.*?)```", page, re.DOTALL)
    Path(name).write_text(code, encoding="utf-8")
    (command,) = re.findall(r"^fscil (.*--plugin.*)", page, re.MULTILINE)
    small = [*on_tiny_vit(), *QUICK, "data.name=digits", "transform.pad=0", "transform.flip=false"]
    assert fscil(*shlex.split(command), *small, "--name", "mine", "--json").json()["last"] > 40
    assert "model.backbone.pool_prompts" in load_file(store.run("mine").checkpoint_file)


def test_timing_takes_steps_without_a_pass_over_all_the_images():
    trainer = make_trainer(*on_tiny_vit(), "method.name=asp", recipe="digits/baseline")
    run_step, anchors = trainer.accelerated(pytest.fail), trainer.model.head.anchors
    list(trainer.epoch(run_step, only_steps=True))
    assert (trainer.position, anchors.any()) == (3, False)
    next(steps := trainer.epoch(run_step))
    assert anchors.any()
    list(steps)
    assert not anchors.any()  # a finished checkpoint holds no training image


def test_a_peft_that_refuses_another_library_is_explained(monkeypatch):
    def refuse(config, block):
        raise ImportError("Found an incompatible version of torchao")

    monkeypatch.setattr("peft.inject_adapter_in_model", refuse)
    with pytest.raises(InputError, match=r"torchao.*pip install -U peft"):
        make_trainer(*on_tiny_vit(), "backbone.tuning.name=lora", recipe="digits/baseline")
