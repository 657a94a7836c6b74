"""Transformers renames and reorders its modules between versions, and makes up missing tensors."""

from collections import OrderedDict
from importlib.metadata import version
from urllib.error import URLError

import pytest
from huggingface_hub import errors
from safetensors import safe_open
from safetensors.torch import load_file, save_file

from fscil_tui import api
from fscil_tui.backbones.hub import Transformers
from fscil_tui.backbones.offline import download_hint
from tests.support.photos import as_made_by_0_2, frozen_run
from tests.support.tiny_models import save_tiny

KEYS = ["backbone.name=transformers", "backbone.weights=./model", "transform.size=32"]
KEYS += ["transform.test_resize=32"]
TRAINED = ["method.name=baseline", "train.epochs=1", "train.lr=0.01"]


@pytest.fixture(autouse=True)
def model():
    save_tiny("model", "ViT", "ForImageClassification")


# What Transformers 4 called a ViT's modules.
EARLIER_NAMES = {
    "network.layers.": "network.encoder.layer.",
    "attention.q_proj": "attention.attention.query",
    "attention.k_proj": "attention.attention.key",
    "attention.v_proj": "attention.attention.value",
    "attention.o_proj": "attention.output.dense",
    "mlp.fc1": "intermediate.dense",
    "mlp.fc2": "output.dense",
}


def rename_in(checkpoint, names):
    tensors = load_file(checkpoint)
    with safe_open(checkpoint, "pt") as file:
        metadata = file.metadata()
    for now, then in names.items():
        assert any(now in name for name in tensors)
        tensors = {name.replace(now, then): each for name, each in tensors.items()}
    save_file(tensors, checkpoint, metadata)


@pytest.mark.slow
@pytest.mark.parametrize("released", [False, True])
@pytest.mark.skipif(version("transformers").startswith("4."), reason="version 5 has the new names")
def test_a_checkpoint_follows_the_librarys_new_names_and_no_others(store, released):
    run = frozen_run(store, "birds", *KEYS, *TRAINED)
    as_made_by_0_2(run) if released else None
    before = api.predict("birds", "photos/test")
    rename_in(run.checkpoint_file, EARLIER_NAMES)
    assert api.predict("birds", "photos/test") == before
    rename_in(run.checkpoint_file, {"attention.query": "attention.unheard_of"})
    with pytest.raises(api.InputError, match=r"has no .*q_proj"):
        api.predict("birds", "photos/test")


@pytest.mark.slow
@pytest.mark.parametrize("released", [False, True])
def test_a_frozen_run_predicts_alike_if_the_modules_are_reordered(store, monkeypatch, released):
    run, build = frozen_run(store, "birds", *KEYS), Transformers.build
    as_made_by_0_2(run) if released else None
    before = api.predict("birds", "photos/test")

    def built_otherwise(self):
        network, dimension = build(self)
        network.network._modules = OrderedDict(reversed(network.network._modules.items()))
        return network, dimension

    monkeypatch.setattr(Transformers, "build", built_otherwise)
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
