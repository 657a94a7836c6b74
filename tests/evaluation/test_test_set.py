"""No result can use the test set unless it says so. The examples are those of docs/test-set.md."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from fscil_tui import api
from fscil_tui.recipe.reference_weights import reference_files
from fscil_tui.sessions.independence import checked
from fscil_tui.sessions.protocol import Protocol, unlabelled_rows
from fscil_tui.store.features import read_features
from tests.support.helpers import TINY, blob_features, blob_run
from tests.support.real_data import REAL, needs_cifar100

GUIDE = (Path(__file__).parents[2] / "docs/test-set.md").read_text("utf-8")
NETWORKS = """
from torch import nn
from fscil_tui.api import Backbone

class Layer(nn.Linear):
    def forward(self, images):
        features = super().forward(images.flatten(1))
        if self.how == "mixing":  # as FACL's code does, on the odd rows alone
            features = features.clone()
            features[1::2] = (features[1::2] + features[1::2].roll(1, 0)) / 2
        if self.how == "adapting" and not self.training and len(images) > 8:
            self.bias += features.mean(0)
        return features

class Mine(Backbone):
    how: str = ""

    def build(self):
        layer = Layer(192, 16)
        layer.how = self.how
        return layer, 16
"""
CLASS_WISE = """
from fscil_tui.classifiers.class_mean import ClassMean

class Centred(ClassMean):
    def build(self, model):
        learner = super().build(model)
        embed = learner.embed
        learner.embed = lambda features: embed(features - 0.9 * features.mean(0))
        return learner
"""


@pytest.fixture
def run(store):
    for name, code in re.findall(r"(?s)```python\n# (\w+\.py)\n(.*?)```", GUIDE):
        Path(name).write_text(code)
        api.load_plugin(name)
    return blob_run(store, "a", blob_features(noise=1.2))  # its test images are sorted by class


def test_blending_is_refused_and_gains_nothing_once_declared(run):
    with pytest.raises(api.InputError, match=r"declare incremental\.transductive=true"):
        api.evaluate("a", "incremental.name=blended", draws=2)
    declared = api.evaluate("a", "incremental.name=blended", "incremental.transductive=true")
    assert declared["last"] < run.result(1).accuracy[-1]
    assert {row["dataset"] for row in api.compare("a", "a@2")} == {"digits", "digits, transductive"}


@pytest.mark.slow
@needs_cifar100
def test_on_cifar100_blending_would_gain_only_from_sorted_images(run, store, monkeypatch):
    few, weights = (
        ["data.base_images=50", "data.spare_images=0"],
        reference_files()["cifar100/clom"],
    )
    api.run("cifar100/clom", few, name="real", checkpoint=weights, data=REAL, quiet=True)
    blended, declared = "incremental.name=blended", "incremental.transductive=true"
    with pytest.raises(api.InputError, match="would use the test set"):
        api.evaluate("real", blended)
    plain = api.evaluate("real", blended, "incremental.share=0")["last"]
    assert api.evaluate("real", blended, declared)["last"] < plain - 5

    by_class = read_features(store.run("real").features_file).test_labels.argsort(kind="stable")
    monkeypatch.setattr("fscil_tui.sessions.protocol.label_free_order", lambda count: by_class)
    assert api.evaluate("real", blended, declared, "incremental.share=0.49")["last"] > plain + 3


def test_the_fast_path_is_checked_too(run):
    Path("centred.py").write_text(CLASS_WISE)
    api.load_plugin("centred.py")
    with pytest.raises(api.InputError, match="would use the test set"):
        api.evaluate("a", "incremental.name=centred")


@pytest.mark.parametrize(
    ("name", "table"),
    [("refined", "transductive"), ("pseudo_labels", "semi-supervised with 10 unlabelled a class")],
)
def test_each_declared_example_has_its_table_and_gains_from_what_it_sees(run, name, table):
    plain = api.evaluate(
        "a", "incremental.name=pseudo_labels", "incremental.unlabelled=0", draws=30
    )
    own = api.evaluate("a", f"incremental.name={name}", draws=30)
    assert api.compare(f"a@{own['result']}")[0]["dataset"] == f"digits, {table}"
    assert own["novel_accuracy"][-1] > plain["novel_accuracy"][-1]


def test_unlabelled_images_are_spare_ones_of_the_sessions_classes():
    features, seen = blob_features(), set()
    for index in range(5):
        session = Protocol(features, features.pools().drawn(0, index, True)).sessions[1]
        rows = unlabelled_rows(features, session, 4)
        labels = features.train_labels[rows]
        assert sorted(labels) == sorted([*{*features.train_labels[session.rows]}] * 4)
        assert not {*rows} & {*session.rows}
        seen.add((labels == labels.min()).tobytes())
    assert len(seen) > 1
    with pytest.raises(api.InputError, match="only 17 spare images"):
        unlabelled_rows(features, session, 18)


def test_the_order_of_test_images_does_not_follow_their_labels():
    features = blob_features()
    reversed_ = replace(features, test_labels=features.test_labels[::-1])
    ours, theirs = (
        each.test_rows(each.sessions[-1]) for each in map(Protocol, (features, reversed_))
    )
    assert ours.tolist() == theirs.tolist()
    assert np.mean(np.diff(features.test_labels[ours]) == 0) < 0.25


def test_scores_that_change_after_the_test_set_are_refused():
    seen = []

    def adapting(rows):
        scores = np.arange(4.0)[None].repeat(len(rows), 0) + len(seen)
        seen.extend(rows[1:])
        return scores

    with pytest.raises(api.InputError, match="or after them"):
        checked(adapting, np.arange(9), "key")


@pytest.mark.slow
@pytest.mark.parametrize("how", ["", "mixing", "adapting"])
def test_a_backbone_is_checked_and_bf16_does_not_trip_that(fscil, store, how):
    Path("mine.py").write_text(NETWORKS)
    words = ["run", "digits/baseline", *TINY, "backbone.name=mine", f"backbone.how='{how}'"]
    words += ["runtime.precision=bf16", "--plugin", "mine.py"]
    outcome = fscil(*words)
    assert (outcome.code, "features.transductive=true" in outcome.err) == (2 * bool(how), bool(how))
    assert fscil(*words, "features.transductive=true", "--name", "a").code == 0
    api.evaluate("a", "incremental.name=teen")
    assert api.compare("a@2")[0]["dataset"] == "digits, transductive"
    ids = read_features(store.run("a").features_file).test_ids
    assert ids.tolist() == list(range(500))
