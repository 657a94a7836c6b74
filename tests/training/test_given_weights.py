"""`--checkpoint`, with our own files and those of the CEC family."""

import argparse
import os
import re
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors.numpy import load_file, save_file
from torch import nn
from torchvision.models.resnet import BasicBlock

from fscil_tui.data.fetching.data_folders import DataFolders
from fscil_tui.recipe.loading import load_recipe
from fscil_tui.runner.execution import execute
from fscil_tui.runner.launching import Launch, create_run
from fscil_tui.runner.stopping import Stopped
from fscil_tui.store.features import read_features
from tests.support.helpers import QUICK, TINY, Payload
from tests.support.photos import save_photos
from tests.support.real_data import REAL, needs_cifar100, needs_real
from tests.support.tiny_vit import on_tiny_vit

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
    return with_statistics(network, 0.305, 0.376)


def base_images(mean, std):
    data = load_recipe("digits/clom").data.load(DataFolders(None))
    base = data.train_sessions == 0
    pixels = (torch.tensor(data.train_images[base]) / 255 - mean) / std
    return pixels.permute(0, 3, 1, 2), torch.tensor(data.train_labels[base])


@torch.no_grad()
def with_statistics(network, mean, std):
    """Leaves the base images' statistics in its BatchNorm layers, as training does."""
    for layer in network.modules():
        if isinstance(layer, nn.BatchNorm2d | nn.BatchNorm1d):
            layer.momentum = 1.0
    network.train()(base_images(mean, std)[0])
    return network.eval()


def prefixed(network, prefix):
    return {prefix + name: tensor for name, tensor in network.state_dict().items()}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("file", "wrapper", "prefix"),
    [
        ("session0_max_acc.pth", "params", "module."),
        ("best.pth.tar", "state_dict", "_orig_mod.module."),
        ("last.ckpt", "state_dict", "model."),
        ("best.tar", "anything", "net.student."),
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


@pytest.mark.slow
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
        ({"train_features": torch.ones(2, 2)}, "no weights of the recipe's backbone"),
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


def test_a_moving_average_is_left_and_named(fscil, store, theirs):
    average = {name: 0.5 * tensor for name, tensor in theirs.state_dict().items()}
    torch.save({"ema": average, "weights": {"trained": theirs.state_dict()}}, "both.pth")
    done = fscil("run", "digits/clom", *TINY, "--checkpoint", "both.pth")
    assert "took weights.trained.encoder.*, and left ema.encoder.*" in done.err
    kept = load_file(store.find("last").checkpoint_file)
    assert np.array_equal(
        kept["model.backbone.stem.0.weight"], theirs.encoder.conv1.weight.detach()
    )
    assert np.array_equal(kept["model.head.projection.0.weight"], theirs.in_domain_w.detach().T)


def features_after_following_the_refusal(fscil, store, network):
    torch.save(network.state_dict(), "w.pth")
    refused = fscil("run", "digits/baseline", "--checkpoint", "w.pth")
    assert (refused.code, store.names()) == (2, [])
    keys = re.findall(r"(?:transform|backbone)\.\w+=[^\s;]*[^\s,;]", refused.err)
    assert fscil("run", "digits/baseline", *keys, "--checkpoint", "w.pth").code == 0
    features = read_features(store.find("last").features_file)
    return features.train_features[features.train_sessions == 0]


def test_another_pixel_scaling_is_refused_with_the_keys_that_give_its_features(fscil, store):
    network = with_statistics(TheirNetwork(), 0.0, 1.0)
    expected = network(base_images(0.0, 1.0)[0])[:, :64].detach()
    found = features_after_following_the_refusal(fscil, store, network)
    np.testing.assert_allclose(found, expected, atol=1e-3)


@pytest.mark.slow
def test_a_network_without_the_last_relu_is_refused_with_the_key_that_gives_its_features(
    fscil, store
):
    torch.manual_seed(0)
    network, (images, labels) = TheirNetwork(), base_images(0.305, 0.376)
    last = network.encoder.layer3[2]
    last.forward = lambda maps: maps + last.bn2(last.conv2(last.bn1(last.conv1(maps)).relu()))
    last.bn2.bias.data -= 1.5
    features = with_statistics(network, 0.305, 0.376)(images)[:, :64].detach()
    network.fc.weight.data[:6] = torch.linalg.lstsq(features, torch.eye(6)[labels]).solution.T
    found = features_after_following_the_refusal(fscil, store, network)
    np.testing.assert_allclose(found, features, atol=1e-3)
    ours = store.find("last").checkpoint_file
    assert "last_relu=false; set that" in fscil("run", "digits/baseline", "--checkpoint", ours).err


def test_what_cannot_be_checked_is_said(fscil):
    torch.save(TheirNetwork().encoder.state_dict(), "w.pth")
    told = fscil("run", "digits/baseline", *TINY, "--checkpoint", "w.pth").err
    for words in ("transform.mean", "backbone.last_relu=false", "trained on the test images"):
        assert words in told


def test_our_checkpoint_is_never_tested_on_its_training_images(fscil, store):
    save_photos("photos", "abcd", count=20)
    keys = ["digits/baseline", "data.name=folder", "data.root=photos", "train.epochs=1"]
    assert fscil("run", *keys, "data.base_classes=3", "--name", "a").code == 0
    save_photos("photos", "abcd", count=3, seed=1)
    keys += ["data.base_classes=3", "data.resolution=32", "--checkpoint"]
    assert fscil("run", *keys, store.run("a").checkpoint_file, "--name", "copy").code == 0
    for other in ("data.split_seed=1", "data.hold_out=1", "data.class_seed=3"):
        refused = fscil("run", *keys, store.run("copy").checkpoint_file, other)
        assert (refused.code, "images that this run tests on" in refused.err) == (2, True), other


def test_weights_of_unknown_training_cannot_validate_and_unfinished_ones_are_refused(
    fscil, store, theirs
):
    torch.save(theirs.state_dict(), "w.pth")
    refused = fscil("run", "digits/clom", "data.hold_out=2", "--checkpoint", "w.pth")
    assert (refused.code, "has presumably seen the classes" in refused.err) == (2, True)
    run = create_run(store, Launch("digits/clom", QUICK, "stopped", "cpu"))
    with pytest.raises(Stopped):
        execute(store, run, lambda event: event["kind"] == "train" and run.stop_file.touch())
    refused = fscil("run", "digits/clom", "--checkpoint", run.checkpoint_file)
    assert (refused.code, "unfinished training" in refused.err) == (2, True)


def on_real_data(fscil, recipe, checkpoint, *words):
    words = ["data.spare_images=0", "--data", REAL, "--checkpoint", checkpoint, *words, "--json"]
    return [round(each, 2) for each in fscil("run", recipe, *words).json()["accuracy"]]


@all_images
@needs_cifar100
@needs_real("checkpoints")
def test_cecs_cosine_checkpoint_gives_the_published_decoupled_cosine_row(fscil):
    file = REAL / "checkpoints/cec-cosine.pth"
    accuracy = on_real_data(fscil, "cifar100/baseline", file)
    assert accuracy == [71.82, 67.43, 63.63, 59.55, 56.11, 53.80, 51.68, 49.67, 47.68]


@all_images
@needs_cifar100
@needs_real("checkpoints")
def test_cecs_attention_checkpoint_gives_its_authors_base_session(fscil):
    file = REAL / "checkpoints/cec-attention.pth"
    assert on_real_data(fscil, "cifar100/cec", file, "--base-only") == [70.68]


@pytest.mark.slow
@pytest.mark.parametrize("is_recorded", [True, False])
def test_a_head_is_refused_with_its_classes_in_another_order(fscil, store, is_recorded):
    keys = [*TINY, "runtime.precision=fp32", "data.base_classes=[zero,one,two,three,four,five]"]
    own = fscil("run", "digits/nc-fscil", *keys, "--name", "a", "--base-only", "--json").json()
    file = store.run("a").checkpoint_file
    if not is_recorded:
        save_file(load_file(file), file, {"format": "1", "step": "6"})
    again = ["run", "digits/nc-fscil", *keys, "--checkpoint", file, "--base-only", "--json"]
    assert fscil(*again).json()["accuracy"] == own["accuracy"]
    refused = fscil(*again, "data.class_seed=1")
    assert (refused.code, "has the order zero, one" in " ".join(refused.err.split())) == (2, True)


@pytest.mark.slow
def test_a_timm_vit_is_found_behind_a_training_scripts_prefix(fscil, store):
    vit = on_tiny_vit(1)
    starting = load_file(Path(vit[1].partition("=")[2], "model.safetensors"))
    tuned = {name: torch.tensor(1.1 * each) for name, each in starting.items()}
    state = {f"module.encoder.{name}": each for name, each in tuned.items()}
    state["module.fc.weight"] = torch.zeros(6, 32)
    torch.save(tuned, "alone.pth")
    torch.save({"epoch": 3, "params": state}, "script.pth")
    torch.save(state | {"module.prompts": torch.ones(3, 32)}, "prompted.pth")
    own = [f"backbone.architecture={vit[1].partition('=')[2]}", "backbone.weights=./alone.pth"]
    own += ["method.name=frozen", "runtime.precision=fp32"]
    fscil("run", "digits/baseline", vit[0], *own, "--name", "alone")
    script = ["runtime.precision=fp32", "--checkpoint", "script.pth", "--name", "script"]
    done = fscil("run", "digits/baseline", *vit, *script)
    assert done.code == 0, done.err
    found = (read_features(store.run(n).features_file).test_features for n in ("alone", "script"))
    np.testing.assert_allclose(*found, atol=1e-5)
    refused = fscil("run", "digits/baseline", *vit, "--checkpoint", "prompted.pth")
    assert (refused.code, "differ in prompts" in refused.err) == (2, True)
