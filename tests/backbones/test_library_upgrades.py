"""Transformers renames and reorders its modules between versions, and makes up missing tensors."""

from collections import OrderedDict
from urllib.error import URLError

import pytest
import torch
from huggingface_hub import errors

from fscil_tui import api
from fscil_tui.backbones.hub import Transformers, download_hint
from tests.support.photos import as_made_by_0_2, frozen_run
from tests.support.tiny_models import save_tiny

KEYS = ["backbone.name=transformers", "backbone.weights=./model", "transform.size=32"]
KEYS += ["transform.test_resize=32"]
TRAINED = ["method.name=baseline", "train.epochs=1", "train.lr=0.01"]


@pytest.fixture(autouse=True)
def model():
    save_tiny("model", "ViT", "ForImageClassification")


def upgrade(monkeypatch):
    build = Transformers.build

    class Renamed(torch.nn.Module):
        def __init__(self, network):
            super().__init__()
            self.renamed = network

        def forward(self, images):
            return self.renamed(images)

    def built_otherwise(self):
        network, dimension = build(self)
        network.network._modules = OrderedDict(reversed(network.network._modules.items()))
        return Renamed(network), dimension

    monkeypatch.setattr(Transformers, "build", built_otherwise)


@pytest.mark.slow
@pytest.mark.parametrize("released", [False, True])
@pytest.mark.parametrize("training", [[], TRAINED])
def test_a_run_predicts_alike_after_an_upgrade(store, monkeypatch, training, released):
    run = frozen_run(store, "birds", *KEYS, *training)
    assert "transformers" in run.provenance().starts[0].versions
    as_made_by_0_2(run) if released else None
    before = api.predict("birds", "photos/test")
    upgrade(monkeypatch)
    assert api.predict("birds", "photos/test") == before


def test_seeds_pool_although_the_library_makes_up_a_pooler(store):
    for seed in (0, 1):
        frozen_run(store, f"s{seed}", *KEYS, *TRAINED, f"seed={seed}")
    (row,) = api.compare()
    assert row["seeds"] == 2


def test_gated_and_offline_models_get_their_own_hints():
    def wrapped(cause):
        error = OSError("cannot load")
        error.__cause__ = cause
        return error

    assert "gated" in download_hint(wrapped(errors.GatedRepoError.__new__(errors.GatedRepoError)))
    for cause in (errors.LocalEntryNotFoundError("absent"), URLError("no route")):
        assert "cannot be downloaded here" in download_hint(wrapped(cause))
    assert download_hint(wrapped(ValueError("no such model"))) is None
