"""The weights that ship in the package are those of the measured rows."""

import math

import numpy as np
import pytest
from safetensors.numpy import load_file, save_file

from fscil_tui.data.fetching.data_folders import DataFolders
from fscil_tui.errors import InputError
from fscil_tui.recipe import reference_weights
from fscil_tui.recipe.loading import load_recipe
from fscil_tui.recipe.reference_weights import TRAINED_ON, checkpoint_path, reference_files
from fscil_tui.report.published.measured import OURS, read_measured
from fscil_tui.reproduction.measuring import settings_digest
from fscil_tui.store.features import read_features
from fscil_tui.training.weights.checkpoint import read_checkpoint
from tests.support.helpers import TINY, blob_run
from tests.support.real_data import REAL, needs_cifar100

RECIPES = [
    "cifar100/baseline",
    "cifar100/best-resnet20",
    "cifar100/best-vit",
    "cifar100/cec",
    "cifar100/clom",
    "cifar100/clom-no-margin",
    "cifar100/clom-no-relation",
    "cifar100/fact",
]
FOR_VALIDATION = ["cifar100/baseline-validation", "cifar100/clom-validation"]
SHIPPED = read_measured(OURS)
MEASURED = {line.recipe: line for line in SHIPPED if line.seed == 0 and not line.overrides}


def test_the_recipes_that_have_them():
    assert sorted(reference_files()) == sorted(RECIPES + FOR_VALIDATION)


@pytest.mark.parametrize("name", RECIPES)
def test_they_are_of_the_last_step_of_todays_recipe(name):
    recipe, file = load_recipe(name), reference_files()[name]
    tensors, steps = read_checkpoint(file)
    images = 60 * (recipe.data.base_images or 500)
    first, *further = recipe.stages()
    episodes = sum(stage.episodes * stage.epochs for stage in further)
    assert steps == math.ceil(images / first.batch_size) * first.epochs + episodes
    assert all(key.startswith("model.") for key in tensors)
    assert MEASURED[name].settings == settings_digest(recipe)
    assert (
        checkpoint_path(load_recipe(name, ["checkpoint=reference", "incremental.name=teen"]))
        == file
    )
    with pytest.raises(InputError, match="no reference weights"):
        checkpoint_path(load_recipe(name, ["checkpoint=reference", "train.lr=0.05"]))


@pytest.mark.parametrize("name", FOR_VALIDATION)
def test_those_for_validation_are_of_a_full_run_without_the_held_out_classes(name):
    file, usual = reference_files()[name], name.removesuffix("-validation")
    tensors, steps = read_checkpoint(file)
    assert steps == 40 * 400 // 128 * 100
    assert 40 * 400 - 10 < len(tensors[TRAINED_ON]) <= 40 * 400  # CIFAR-100 has a few duplicates
    assert checkpoint_path(load_recipe(usual, ["checkpoint=reference", "data.hold_out=20"])) == file
    with pytest.raises(InputError, match=f"Against {name}, data.hold_out is 10 and not 20"):
        checkpoint_path(load_recipe(usual, ["checkpoint=reference", "data.hold_out=10"]))


def test_another_method_is_not_compared_with_them_key_by_key():
    with pytest.raises(InputError, match=r"settings\. They exist for cifar100/baseline, "):
        checkpoint_path(load_recipe("cifar100/ctrl", ["checkpoint=reference"]))


def test_a_refused_validation_names_them_for_their_data_set_alone(fscil, store):
    blob_run(store, "cifar", recipe="cifar100/clom")
    blob_run(store, "digits")
    command = "fscil run cifar100/clom-validation --checkpoint reference"
    assert command in fscil("eval", "cifar", "--validation").err
    assert "reference" not in fscil("eval", "digits", "--validation").err


@pytest.mark.slow
@needs_cifar100
def test_cloms_come_near_the_measured_row_with_a_tenth_of_the_base_images(fscil):
    name = "cifar100/clom"
    few = ["data.base_images=50", "data.spare_images=0"]
    words = ["--data", REAL, "--checkpoint", reference_files()[name], "--json"]
    accuracy = fscil("run", name, *few, *words).json()["accuracy"]
    assert accuracy == pytest.approx(MEASURED[name].accuracy, abs=1)


@pytest.mark.slow
def test_validation_images_that_they_were_trained_on_are_left_out(
    fscil, sweep, store, tmp_path, monkeypatch
):
    """As when the weights come from a copy of the data set with another order."""
    words = ["digits/baseline", *TINY, "data.hold_out=2"]
    fscil("run", *words, "--name", "ours")
    tensors, file = load_file(store.run("ours").checkpoint_file), tmp_path / "given.safetensors"
    benchmark = load_recipe(words[0], words[1:]).data.load(DataFolders(tmp_path))
    tensors[TRAINED_ON] = np.append(tensors[TRAINED_ON], benchmark.digests[1][:3])
    save_file(tensors, file)
    monkeypatch.setattr(reference_weights, "reference_files", lambda: {words[0]: file})
    monkeypatch.setattr(reference_weights, "_base_training", lambda recipe: {})

    words.append("checkpoint=reference")
    assert "left out 3 of" in fscil("run", *words, "--name", "given").err
    tested = read_features(store.run("given").features_file).test_ids
    assert tested.tolist() == list(range(3, len(benchmark.test_labels)))
    fscil("pack", "given", "-o", "given.zip")
    assert fscil("verify", "given.zip").code == 0
    for _ in range(2):
        assert sweep(*words, "incremental.name=teen,class_mean", "--name", "grid").code == 0
        assert store.names() == ["given", "ours"]
