from pathlib import Path

import pytest
import timm
import torch
import torchvision
from safetensors.torch import save_file

from fscil_tui.backbones.settings import ResNet18
from fscil_tui.errors import InputError
from tests.support.helpers import Payload


def build(weights):
    return ResNet18(name="resnet18", weights=str(weights)).build()[0].eval()


@pytest.fixture(scope="module")
def reference():
    network = torchvision.models.resnet18().eval()
    network.fc = torch.nn.Identity()
    return network


@pytest.mark.parametrize("form", ["plain", "wrapped", "safetensors", "imagenet"])
def test_weights_as_people_save_them(reference, tmp_path, monkeypatch, form):
    state, path = reference.state_dict(), tmp_path / "weights.pth"
    if form == "safetensors":
        save_file(state, path := tmp_path / "weights.safetensors")
    elif form == "imagenet":  # from torch's cache, where a download would have put it
        monkeypatch.setenv("TORCH_HOME", str(tmp_path))
        (tmp_path / "hub/checkpoints").mkdir(parents=True)
        name = torchvision.models.ResNet18_Weights.IMAGENET1K_V1.url.rpartition("/")[2]
        torch.save(state, tmp_path / "hub/checkpoints" / name)
        path = "imagenet"
    else:
        wrapped = {"epoch": 3, "state_dict": {f"module.{k}": v for k, v in state.items()}}
        torch.save(wrapped if form == "wrapped" else state, path)
    images = torch.randn(2, 3, 40, 40)
    torch.testing.assert_close(build(path)(images), reference(images))


def test_a_seed_gives_torchvisions_network():
    torch.manual_seed(3)
    theirs, next_number = torchvision.models.resnet18(), torch.rand(1)
    theirs.fc = torch.nn.Identity()
    torch.manual_seed(3)
    ours, _ = ResNet18(name="resnet18").build()
    assert torch.rand(1) == next_number
    assert list(dict(ours.named_modules())) == list(dict(theirs.named_modules()))
    assert list(ours.state_dict()) == list(theirs.state_dict())
    images = torch.randn(2, 3, 40, 40)
    assert torch.equal(ours(images), theirs(images))


@pytest.mark.online
def test_timm_weights_give_timms_features():
    try:
        reference = timm.create_model("resnet18.a1_in1k", pretrained=True, num_classes=0).eval()
    except OSError as error:
        pytest.skip(f"the model hub cannot be reached: {error}")
    images = torch.randn(2, 3, 64, 64)
    torch.testing.assert_close(build("timm/resnet18.a1_in1k")(images), reference(images))


def test_wrong_weights_are_refused_and_run_no_code(tmp_path):
    path = tmp_path / "weights.pth"
    with pytest.raises(InputError, match="No such file"):
        build(path)
    for content, cause in [
        ({"x": Payload()}, "more than tensors"),
        ({"conv1.weight": torch.zeros(3)}, r"conv1.weight has the shape \[3\]"),
        (torchvision.models.resnet34().state_dict(), "deeper network.*layer1.2.conv1"),
    ]:
        torch.save(content, path)
        with pytest.raises(InputError, match=cause):
            build(path)
    assert not Path("made").exists()
