"""A pack without features, which come back from its weights."""

import zipfile
from pathlib import Path

import numpy as np
import pytest

from fscil_tui import api
from fscil_tui.store.features import NoFeaturesError, read_features, write_features
from fscil_tui.store.run_features import stored_features
from fscil_tui.store.store import Store
from tests.support.helpers import QUICK, one_line
from tests.support.photos import frozen_run

pytestmark = pytest.mark.slow


@pytest.fixture
def other(trained, fscil, monkeypatch):
    """The store that the pack went into, which every command then finds."""
    assert fscil("pack", "clom", "ctrl", "-o", "small.zip", "--no-features").code == 0
    monkeypatch.setenv("FSCIL_STORE", "other")
    assert fscil("unpack", "small.zip").code == 0
    return Store(Path("other").absolute())


def test_it_verifies_and_shows_its_tables_without_extracting(other, trained, fscil):
    assert not any("features.h5" in name for name in zipfile.ZipFile("small.zip").namelist())
    assert [each["agrees"] for each in fscil("verify", "small.zip", "--json").json()] == [True] * 2
    refused = fscil("verify", "small.zip", "--from", "features")
    assert (refused.code, "without its features" in one_line(refused.err)) == (2, True)
    assert api.compare("clom", "ctrl") == api.compare("clom", "ctrl", store=trained.path)
    assert "has none either" in one_line(fscil("pack", "clom", "-o", "again.zip").err)
    assert fscil("verify", "again.zip").code == 0
    assert other.run("clom").has_only_outline
    with pytest.raises(NoFeaturesError, match="Extract them with: fscil resume clom"):
        stored_features(other.run("clom"))


@pytest.mark.parametrize(
    "use",
    [
        ["eval", "ctrl", "incremental.name=teen,whitened"],
        ["analyze", "ctrl"],
        ["compare", "ctrl", "--metric", "auroc"],
        ["features", "export", "ctrl", "x.npz"],
        ["resume", "ctrl"],
        lambda: api.scores("ctrl"),
        lambda: api.Predictor("ctrl"),
    ],
)
def test_the_first_use_brings_the_same_features_back(other, trained, fscil, use):
    assert use() if callable(use) else fscil(*use).code == 0
    ours, theirs = (read_features(each.run("ctrl").features_file) for each in (other, trained))
    np.testing.assert_equal(ours.arrays() | ours.model.head, theirs.arrays() | theirs.model.head)
    assert other.run("ctrl").status().state == "done"
    assert other.run("clom").has_only_outline


def test_a_sweep_takes_its_model_and_does_not_train(other, sweep):
    told = sweep("digits/clom", *QUICK, "data.shot=2,5")
    assert (told.code, "0 to do" in told.err) == (0, True)


def test_features_without_columns_do_not_pass_for_an_outline(trained, fscil):
    write_features(file := trained.run("clom").features_file, read_features(file).outline())
    fscil("pack", "clom", "-o", "hollow.zip")
    refused = fscil("verify", "hollow.zip")
    assert (refused.code, "do not give its train_features" in one_line(refused.err)) == (1, True)


def test_an_outline_of_other_images_is_refused(other, fscil):
    outline = read_features(file := other.run("clom").outline_file)
    write_features(file, outline.with_rows(slice(None), np.arange(100)))
    assert "had other images or sessions" in fscil("eval", "clom").err
    assert other.run("clom").has_only_outline


def test_missing_images_lose_nothing_and_data_finds_them(store, fscil, monkeypatch):
    frozen_run(store, "mine")
    api.import_features(api.export_features("mine"), name="imported")
    packed = fscil("pack", "mine", "imported", "-o", "small.zip", "--no-features")
    assert "kept the features of imported" in one_line(packed.err)
    assert "mine can score and predict only beside your images" in one_line(packed.err)
    Path("far/away").mkdir(parents=True)
    Path("photos").rename("far/away/photos")
    monkeypatch.setenv("FSCIL_STORE", "other")
    fscil("unpack", "small.zip")
    assert "mine was packed without its features" in one_line(fscil("eval", "mine").err)
    assert fscil("analyze", "mine", "--data", "far/away/photos").code == 0


def test_the_whole_pack_adds_the_features_later(other, trained, fscil):
    fscil("pack", "clom", "-o", "whole.zip", "--store", trained.path)
    assert fscil("unpack", "whole.zip").code == 0
    assert len(stored_features(other.run("clom")).test_features) == 500
