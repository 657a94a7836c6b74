"""`--checkpoint`, with our own files and those of the CEC family."""

import argparse
import os
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors.numpy import load_file, save_file
from torch import nn
from torchvision.models.resnet import BasicBlock

from fscil_tui.data.folders import DataFolders
from fscil_tui.recipe.loading import load_recipe
from fscil_tui.store.features import read_features
from tests.support.helpers import QUICK, SHARED, TINY, Payload
from tests.support.real_data import cifar100  # noqa: F401

all_images = pytest.mark.skipif(
    not os.environ.get("FSCIL_ALL_IMAGES"), reason="takes a minute or two; set FSCIL_ALL_IMAGES=1"
)


class TheirNetwork(nn.Module):
    """ResNet-20 from torchvision's blocks, and CLOM's projection, under the family's names."""

    def __init__(self):
        super().__init__()
        self.encoder = nn.Sequential()
        self.encoder.conv1, self.encoder.bn1 = (
            nn.Conv2d(3, 16, 3, 1, 1, bias=False),
            nn.BatchNorm2d(16),
        )
        self.encoder.relu = nn.ReLU()
        for stage, (before, width) in enumerate([(16, 16), (16, 32), (32, 64)], 1):
            shortcut = nn.Sequential(
                nn.Conv2d(before, width, 1, 2, bias=False), nn.BatchNorm2d(width)
            )
            first = BasicBlock(before, width, *((2, shortcut) if stage > 1 else ()))
            blocks = nn.Sequential(first, BasicBlock(width, width), BasicBlock(width, width))
            self.encoder.add_module(f"layer{stage}", blocks)
        self.fc = nn.Linear(64, 10, bias=False)
        self.in_domain_w, self.in_domain_bn = (
            nn.Parameter(torch.randn(64, 256)),
            nn.BatchNorm1d(256),
        )

    def forward(self, images):
        features = self.encoder(images).mean(dim=(2, 3))
        projected = nn.functional.leaky_relu(self.in_domain_bn(features @ self.in_domain_w), 0.1)
        return torch.cat([features, projected], dim=1)


@pytest.fixture(scope="module")
def theirs():
    torch.manual_seed(0)
    network = TheirNetwork()
    network(torch.randn(16, 3, 8, 8))  # moves BatchNorm's statistics
    return network.eval()


def prefixed(network, prefix):
    return {prefix + name: tensor for name, tensor in network.state_dict().items()}


@pytest.mark.parametrize(
    ("file", "wrapper", "prefix"),
    [
        ("session0_max_acc.pth", "params", "module."),
        ("best.pth.tar", "state_dict", "_orig_mod.module."),
        ("last.ckpt", "state_dict", "model."),
        ("it's 100%, [new].pt", "model_state_dict", ""),
    ],
)
def test_the_cec_familys_checkpoints(fscil, store, theirs, file, wrapper, prefix):
    beside = {"epoch": 3, "best": np.float64(71.8), "args": argparse.Namespace(lr=0.1)}
    torch.save({wrapper: prefixed(theirs, prefix), "optimizer": {"state": {}}} | beside, file)
    done = fscil("run", "digits/clom", *TINY, "--checkpoint", file, "--json")
    assert f"weights from {file}, not trained here" in done.json()["marks"]
    assert f"left unused in {file}: fc.weight\n" in done.err
    run = store.find("last")
    assert (run.info().backbone, run.info().pretrained) == ("ResNet-20", False)
    pixels = torch.tensor(load_recipe("digits/clom").data.load(DataFolders(None)).test_images)
    expected = theirs(((pixels / 255 - 0.305) / 0.376).permute(0, 3, 1, 2)).detach()
    Path(file).unlink()
    run.features_file.unlink()
    assert fscil("resume", "last").code == 0  # from the run's own copy
    np.testing.assert_allclose(read_features(run.features_file).test_features, expected, atol=1e-4)


@pytest.mark.parametrize("method", ["clom", "ctrl"])
def test_our_own_checkpoint_gives_the_runs_result(fscil, trained, method):
    file = trained.run(method).checkpoint_file
    again = fscil("run", f"digits/{method}", *QUICK, "--checkpoint", file, "--json").json()
    assert again["accuracy"] == trained.run(method).result(1).accuracy
    assert not any("momentum" in name for name in load_file(trained.find("last").checkpoint_file))


def test_the_first_wrong_tensor_is_named_and_no_run_is_left(fscil, store, theirs):
    state = theirs.state_dict()
    for content, cause in [
        (
            {k: v for k, v in state.items() if "layer2.1" not in k},
            "no encoder.layer2.1.conv1.weight",
        ),
        ({k: v for k, v in state.items() if "in_domain" not in k}, "has no in_domain_w"),
        (state | {"in_domain_w": torch.zeros(64, 512)}, "in_domain_w has the shape [512, 64]"),
        (state | {"encoder.bn1.bias": torch.full([16], torch.nan)}, "bn1.bias holds NaN"),
        (state | {"encoder.layer3.3.conv1.weight": torch.zeros(1)}, "a deeper network"),
        ({"params": state, "hook": Payload()}, "more than tensors"),
        ([1, 2], "no named tensors"),
        (b"<html>Google Drive</html>", "cannot load"),
        (b"", "cannot load"),
    ]:
        Path("w.pth").write_bytes(content) if isinstance(content, bytes) else torch.save(
            content, "w.pth"
        )
        refused = fscil("run", "digits/clom", "--checkpoint", "w.pth")
        assert (refused.code, store.names()) == (2, [])
        assert cause in refused.err
    assert not Path("made").exists()
    assert "is not a file" in fscil("run", "digits/clom", "--checkpoint", "absent.pth").err
    assert "no reference weights" in fscil("run", "digits/clom", "--checkpoint", "reference").err
    assert "backbone.weights" in fscil("run", "cifar100/dinov2", "--checkpoint", "w.pth").err


def test_a_checkpoint_survives_a_new_buffer_but_names_a_new_parameter(fscil, trained):
    run = trained.run("clom")
    saved, metadata = load_file(run.checkpoint_file), {"format": "1", "step": "6"}
    for absent, code, words in [
        ("model.head.negative.weight", 2, "is whole, but has no model.head.negative.weight"),
        ("model.head.negative.margins", 0, "margins, which keeps its starting value"),
    ]:
        save_file({k: v for k, v in saved.items() if k != absent}, run.checkpoint_file, metadata)
        run.features_file.unlink(missing_ok=True)
        resumed = fscil("resume", "clom")
        assert (resumed.code, words in resumed.err, "delete" in resumed.err) == (code, True, False)


def on_real_data(fscil, data, recipe, checkpoint, *words):
    words = ["data.spare_images=0", "--data", data, "--checkpoint", checkpoint, *words, "--json"]
    return [round(each, 2) for each in fscil("run", recipe, *words).json()["accuracy"]]


@all_images
def test_cecs_cosine_checkpoint_gives_the_published_decoupled_cosine_row(fscil, cifar100):  # noqa: F811
    file = SHARED / "data/checkpoints/cec-cosine.pth"
    accuracy = on_real_data(fscil, cifar100, "cifar100/baseline", file)
    assert accuracy == [71.82, 67.43, 63.63, 59.55, 56.11, 53.80, 51.68, 49.67, 47.68]


@all_images
def test_cecs_attention_checkpoint_gives_its_authors_base_session(fscil, cifar100):  # noqa: F811
    file = SHARED / "data/checkpoints/cec-attention.pth"
    assert on_real_data(fscil, cifar100, "cifar100/cec", file, "--base-only") == [70.68]
