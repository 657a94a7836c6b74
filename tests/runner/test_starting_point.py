"""A run from pre-trained weights says so if base training made them worse."""

import numpy as np
import pytest
import torch
from sklearn.metrics.pairwise import cosine_similarity

from fscil_tui.backbones.resnet18 import ResNet18
from fscil_tui.store.run_features import stored_features

WORSE = "BASE TRAINING MADE THE MODEL WORSE"
SHORT = ["train.epochs=1", "data.base_images=10", "runtime.previews=0", "runtime.precision=fp32"]


@pytest.fixture
def pretrained(tmp_path):
    torch.manual_seed(0)
    torch.save(ResNet18(None, 0).state_dict(), tmp_path / "start.pth")
    return ["backbone.name=resnet18", "backbone.weights=./start.pth", *SHORT]


@pytest.mark.slow
def test_an_untrained_controller_is_reported_with_every_result(fscil, store, pretrained):
    done = fscil("run", "digits/ctrl", *pretrained, "train.lr=1e-9", "incremental.steps=1")
    assert f"warning: {WORSE}" in done.err
    assert WORSE in fscil("eval", "last", "incremental.steps=2").out


def test_weights_that_training_leaves_alone_score_as_they_began(fscil, store, pretrained):
    done = fscil("run", "digits/baseline", *pretrained, "backbone.frozen_stages=4")
    assert (done.code, WORSE in done.err) == (0, False)
    features = stored_features(run := store.find("last"))
    base = features.train_sessions == 0
    rows, labels = features.train_features[base], features.train_labels[base]
    means = [rows[labels == label].mean(axis=0) for label in range(6)]
    right = cosine_similarity(rows, means).argmax(axis=1) == labels
    assert run.provenance().starting_accuracy == pytest.approx(100 * np.mean(right))
