import json
import re
from pathlib import Path

import numpy as np
import pytest
import timm
import torch
import transformers
from safetensors.torch import save_file

from fscil_tui.backbones.hub import Timm, Transformers
from fscil_tui.errors import InputError
from fscil_tui.recipe.loading import load_recipe
from tests.support.helpers import Payload, blob_run, invented_run, marks_of

COLOURS = {"image_mean": [0.1, 0.2, 0.3], "image_std": [0.4, 0.5, 0.6]}


@pytest.fixture
def vit(tmp_path):
    """A tiny classifier, saved as google/vit-base-patch16-224 is: without a pooler."""
    torch.manual_seed(0)
    sizes = {"hidden_size": 32, "intermediate_size": 32, "image_size": 8, "patch_size": 4}
    config = transformers.ViTConfig(num_hidden_layers=1, num_attention_heads=2, **sizes)
    network = transformers.ViTForImageClassification(config).eval()
    network.save_pretrained(tmp_path / "my vit")
    processor = {"image_processor_type": "ViTImageProcessor", **COLOURS}
    (tmp_path / "my vit/preprocessor_config.json").write_text(json.dumps(processor))
    return network


def from_folder(kind, folder):
    return kind(name="any", weights=str(Path(folder).absolute()))


def test_a_transformer_gives_what_its_own_classifier_reads(vit):
    backbone, images = from_folder(Transformers, "my vit"), torch.randn(2, 3, 8, 8)
    network, width = backbone.build()
    torch.testing.assert_close(vit.classifier(network(images)), vit(images).logits)
    assert (width, backbone.normalisation()) == (32, ((0.1, 0.2, 0.3), (0.4, 0.5, 0.6)))


def test_a_timm_folder_gives_what_its_own_classifier_reads():
    reference = timm.create_model("test_resnet").eval()
    Path("net").mkdir()
    save_file(reference.state_dict(), "net/model.safetensors")
    settings = reference.pretrained_cfg | {"mean": [0.1] * 3, "std": [0.2] * 3}
    config = {"architecture": "test_resnet", "num_classes": 1000, "pretrained_cfg": settings}
    Path("net/config.json").write_text(json.dumps(config))
    backbone, images = from_folder(Timm, "net"), torch.randn(2, 3, 32, 32)
    torch.testing.assert_close(reference.fc(backbone.build()[0](images)), reference(images))
    assert backbone.normalisation() == ((0.1,) * 3, (0.2,) * 3)
    with pytest.raises(InputError, match=r"give backbone\.name=timm"):
        from_folder(Transformers, "net").build()


def test_a_models_own_code_and_pickles_are_not_run(vit):
    folder, backbone = Path("my vit"), from_folder(Transformers, "my vit")
    (folder / "model.safetensors").unlink()
    torch.save(vit.state_dict(), folder / "pytorch_model.bin")
    with pytest.raises(InputError, match="safetensors"):
        backbone.build()
    save_file({"vit.layernorm.bias": vit.vit.layernorm.bias}, folder / "model.safetensors")
    with pytest.raises(InputError, match="its weights lack"):
        backbone.build()
    (folder / "own.py").write_text(f"open({str(Path('made').absolute())!r}, 'w')")
    own = {"model_type": "own", "auto_map": {"AutoConfig": "own.A", "AutoModel": "own.B"}}
    (folder / "config.json").write_text(json.dumps(own))
    with pytest.raises(InputError, match="custom code"):
        backbone.build()
    assert not Path("made").exists()
    with pytest.raises(InputError, match=r"nor a folder with a config\.json"):
        from_folder(Timm, "absent").build()


def test_a_timm_folders_pickle_is_not_run(monkeypatch):
    Path("net").mkdir()
    torch.save(Payload(), "net/pytorch_model.bin")
    config = {"architecture": "test_resnet", "pretrained_cfg": {}}
    Path("net/config.json").write_text(json.dumps(config))
    with pytest.raises(InputError, match=r"[Ww]eights.only"):
        from_folder(Timm, "net").build()
    assert not Path("made").exists()
    monkeypatch.setattr(timm.version, "__version__", "1.0.25")
    with pytest.raises(InputError, match="pip install -U timm"):
        from_folder(Timm, "net").build()


def test_a_frozen_run_from_a_folder(fscil, store, vit):
    Path("mine.yaml").write_text(
        "extends: cifar100/dinov2\ndata: {name: digits}\ntransform: {size: 8}\n"
        "backbone: {weights: ./my vit}\n"
    )
    found = fscil("run", "mine.yaml", "--name", "mine", "--device", "cpu", "--json").json()
    assert np.min(found["accuracy"]) > 30
    assert not store.run("mine").checkpoint_file.exists()
    assert "digits, pre-trained backbones" in fscil("compare").out
    assert fscil("eval", "mine", "--validation", "--json").json()["warnings"] == []


def test_pretrained_backbones_are_ranked_apart(fscil, store):
    invented_run(store, "scratch")
    invented_run(store, "dino", "cifar100/dinov2")
    tables = fscil("compare", "scratch", "--published", "all", "--format", "markdown").out
    pretrained, scratch = tables.split("### ")[1:]
    assert ("NTK-FSCIL" in pretrained, "NTK-FSCIL" in scratch) == (True, False)
    rows = fscil("compare", "--format", "json").json()["rows"]
    apart = {row["name"]: f"{row['backbone']} {row['notes']}" for row in rows if row["pretrained"]}
    assert apart.keys() >= {"dino", "NTK-FSCIL", "NTK-FSCIL (wide)", "CASP"}
    assert all(re.search("dino|NTK|ViT|CLIP", name + apart[name]) for name in apart)


def test_imagenet_weights_on_mini_imagenet_carry_a_warning(fscil, store):
    run = blob_run(store, "dino", recipe="mini_imagenet/dinov2")
    assert "have seen all of its classes" in run.result(1).warnings[0]
    assert "have seen all of its classes" in fscil("compare", "--format", "csv").out
    assert blob_run(store, "scratch", recipe="mini_imagenet/clom").result(1).warnings == []


def test_a_frozen_recipe_is_marked_against_the_nearest_bundled_one():
    assert marks_of(load_recipe("cub200/frozen-resnet18")) == []
    assert marks_of(load_recipe("cifar100/dinov2")) == ["data.base_images=50"]
    changes = ["data.base_images=null", "transform.size=112"]
    assert marks_of(load_recipe("cifar100/dinov2", changes)) == ["transform.size=112"]
