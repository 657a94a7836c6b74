"""Checkpoints that leave out frozen pre-trained tensors."""

from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors.numpy import load_file

from fscil_tui import api
from fscil_tui.runner.execution import execute
from fscil_tui.runner.launching import Launch, create_run
from fscil_tui.runner.stopping import Stopped
from tests.support.helpers import TINY, one_line
from tests.support.photos import accuracy

BACKBONE = """
import torch
from torch import nn

from fscil_tui.api import Backbone

class Partly(Backbone):
    loads: bool = True

    @property
    def pretrained(self):
        return self.loads

    def without_starting_weights(self):
        return self.model_copy(update={"loads": False})

    def build(self):
        stem = nn.Conv2d(3, 8, 3).requires_grad_(False)
        if self.loads:
            stem.load_state_dict(torch.load("stem.pt"))
        pool = nn.AdaptiveAvgPool2d(3)
        return nn.Sequential(stem, nn.ReLU(), pool, nn.Flatten(), nn.Linear(72, 16)), 16
"""
KEYS = [*TINY, "backbone.name=partly", "incremental.train.epochs=1"]


def save_stem(seed):
    torch.manual_seed(seed)
    torch.save(torch.nn.Conv2d(3, 8, 3).state_dict(), "stem.pt")


@pytest.fixture
def run(store):
    save_stem(1)
    Path("partly.py").write_text(BACKBONE)
    api.load_plugin("partly.py")
    api.run("digits/icarl", *KEYS, name="a", quiet=True)
    return store.run("a")


def test_they_come_from_their_own_file(store, run, digits):
    for file in (run.checkpoint_file, run.sessions_file):
        names = [name.partition(".backbone.")[2] for name in load_file(file)]
        assert ("0.weight" in names, "4.weight" in names) == (False, True)
    own = run.result(1).accuracy
    assert accuracy(api.predict("a", digits / "test")) == own[-1]
    assert api.evaluate("a")["accuracy"] == own
    given = api.run("digits/icarl", *KEYS, checkpoint=run.checkpoint_file, quiet=True)
    assert given["accuracy"][0] == own[0]

    broken = create_run(store, Launch("digits/icarl", KEYS, "b"))
    with pytest.raises(Stopped):
        execute(store, broken, lambda event: event["kind"] == "train" and broken.stop_file.touch())
    execute(store, broken)
    np.testing.assert_equal(load_file(broken.sessions_file), load_file(run.sessions_file))


def test_other_weights_in_that_file_are_refused(fscil, run, digits):
    save_stem(2)
    refused = fscil("predict", "a", digits / "1")
    assert refused.code == 2
    assert "leaves out the frozen weights of partly" in one_line(refused.err)
