"""What a method is told of its backbone, and what its head hands to the sessions."""

from copy import deepcopy
from pathlib import Path

import numpy as np
import pytest
import torch
from torch import nn

from fscil_tui import api
from fscil_tui.backbones.feature_maps import last_map_shape
from fscil_tui.recipe.loading import load_recipe
from fscil_tui.training.device import set_up
from fscil_tui.training.model import DataFacts, Model
from tests.support.helpers import TINY
from tests.support.tiny_vit import on_tiny_vit

KEEPS = """
from torch.nn import functional
from fscil_tui.api import Method
from fscil_tui.methods.head import Head, Outcome, class_weights, cosines

class Keeps(Method):
    def build(self, task):
        return KeepsHead(task)

class KeepsHead(Head):
    def __init__(self, task):
        super().__init__()
        self.classes = class_weights(task.base_classes, task.feature_map[0])

    def forward(self, features, targets):
        scores = cosines(features, self.classes)
        return Outcome({"loss": functional.cross_entropy(16 * scores, targets.labels)}, scores)

    def session_tensors(self):
        return {"classes": self.classes, "twice/classes": 2 * self.classes.detach().numpy()}
"""


def task_of(name, overrides=()):
    recipe = load_recipe(name, overrides)
    facts = DataFacts(60, 100, (0.5,) * 3, (0.5,) * 3)
    return Model(recipe, facts, set_up("cpu", recipe.runtime)).task


@pytest.mark.parametrize(
    ("recipe", "shape"),
    [
        ("cifar100/baseline", (64, 8, 8)),
        ("cifar100/ctrl", (640, 2, 2)),
        ("mini_imagenet/baseline", (512, 3, 3)),
    ],
)
def test_the_last_feature_map_of_the_resnets(recipe, shape):
    assert task_of(recipe).feature_map == shape


@pytest.mark.slow
def test_that_of_a_tuned_vit_is_its_grid_of_patches():
    task = task_of("cifar100/aper", on_tiny_vit())
    channels, height, width = task.feature_map
    assert (channels, height) == (task.feature_width, width)
    assert task.image_size % height == 0


def test_measuring_leaves_no_trace_and_stops_before_the_global_pooling():
    layers = [nn.Conv2d(3, 5, 3), nn.BatchNorm2d(5), nn.Dropout(), nn.MaxPool2d(2)]
    network = nn.Sequential(nn.Sequential(*layers, nn.AdaptiveAvgPool2d(1)), nn.Flatten())
    layers[2].eval()
    before, generator = deepcopy(network.state_dict()), torch.get_rng_state()
    assert last_map_shape(network, 10, 5) == (5, 4, 4)
    torch.testing.assert_close(network.state_dict(), before)
    assert torch.equal(generator, torch.get_rng_state())
    assert [each.training for each in layers] == [True, True, False, True]
    assert last_map_shape(nn.Flatten(), 10, 300) is None


@pytest.mark.slow
def test_a_head_may_hand_its_parameters_to_the_sessions():
    Path("keeps.py").write_text(KEEPS)
    api.load_plugin("keeps.py")
    api.run("digits/baseline", "method.name=keeps", *TINY, name="a", quiet=True)
    arrays = api.export_features("a")
    assert len(arrays["head.classes"]) == 6
    assert np.array_equal(2 * arrays["head.classes"], arrays["head.twice/classes"])
