import numpy as np
import pytest
import torch
from sklearn.datasets import load_digits
from sklearn.metrics.pairwise import cosine_similarity

from fscil_tui import api
from fscil_tui.classifiers import TrainedModel, precision
from fscil_tui.classifiers.precision import in_enough_precision
from fscil_tui.errors import InputError
from fscil_tui.methods.cec import Cec
from fscil_tui.methods.ctrl import Ctrl
from fscil_tui.methods.fact import Fact
from fscil_tui.methods.nc_fscil import NcFscil
from fscil_tui.methods.settings import Task
from tests.support.helpers import ON_FEATURES, quick_classifier

PIXELS, LABELS = load_digits(return_X_y=True)
TRAIN, TEST = slice(0, 1200), slice(1200, None)
SESSIONS = np.where(LABELS[TRAIN] < 6, 0, -1)
for label in range(6, 10):
    SESSIONS[np.flatnonzero(LABELS[TRAIN] == label)[:5]] = 1 + (label - 6) // 2


def scores(name, features, parts=None):
    torch.manual_seed(0)
    task, head = Task(64, 6, 10), {}
    small_ctrl = Ctrl(name="", hidden_width=32, embedding_width=16)
    for method in (small_ctrl, NcFscil(name=""), Cec(name=""), Fact(name="")):
        head |= {key: each.numpy() for key, each in method.build(task).session_tensors().items()}
    learner = quick_classifier(name).build(TrainedModel(parts or {"backbone": 64}, head))
    for session in range(3):
        shown = np.flatnonzero(session == SESSIONS)
        learner.learn(features[shown], LABELS[shown])
    return learner.scores(features[TEST])


@pytest.mark.parametrize("offset", [1e3, 1e4, -1e6, 1e5 * np.eye(64)[0]])
def test_class_means_far_from_the_origin_score_as_in_float64(offset):
    features = PIXELS + offset
    means = [features[TRAIN][(LABELS[TRAIN] == c) & (SESSIONS >= 0)].mean(0) for c in range(10)]
    expected = 100 * (cosine_similarity(features[TEST], means).argmax(1) == LABELS[TEST]).mean()
    arrays = {
        "train_features": features[TRAIN],
        "train_labels": LABELS[TRAIN],
        "train_sessions": SESSIONS,
        "test_features": features[TEST],
        "test_labels": LABELS[TEST],
    }
    assert api.score(arrays)["last"] == pytest.approx(expected, abs=0.01)
    assert api.score(arrays, draws=3)["last"] > 70


@pytest.mark.parametrize("name", ON_FEATURES)
def test_every_classifier_predicts_far_out_as_it_does_in_float64(name, monkeypatch):
    found = scores(name, (PIXELS + 1e4).astype("f4"))
    assert scores(name, PIXELS).dtype == np.float32  # ordinary features keep the fast path
    monkeypatch.setattr(precision, "LEAST_SPREAD_IN_FLOAT32", np.inf)
    assert np.array_equal(found, scores(name, PIXELS + 1e4))


def test_whitening_is_blind_to_an_offset_of_one_part():
    parts, offset = {"near": 32, "far": 32}, np.repeat([0, 1e7], 32)
    assert scores("whitened", PIXELS / 7 + offset, parts) == pytest.approx(
        scores("whitened", PIXELS / 7, parts), abs=1e-4
    )


@pytest.mark.parametrize(
    ("name", "usual", "extreme"),
    [("whitened", PIXELS, PIXELS * 1e-8), ("calibrated", PIXELS + 1e4, PIXELS + 1e6)],
)
def test_whitening_does_not_depend_on_how_small_the_variance_is(name, usual, extreme):
    assert scores(name, extreme) == pytest.approx(scores(name, usual), abs=5e-3)


def test_imported_features_keep_float64_only_where_float32_would_blur_them():
    for near in (PIXELS / 7, PIXELS + 1e4, PIXELS.astype(int), np.full((3, 2), 0.1)):
        kept = in_enough_precision(near, "train_features")
        assert (kept.dtype, kept.tolist()) == (np.float32, near.astype("f4").tolist())
    for far in (PIXELS / 7 + 1e5, PIXELS / 7 + np.repeat([0, 1e5], 32)):
        assert np.array_equal(in_enough_precision(far, "train_features"), far)
    with pytest.raises(InputError, match=r"train_features lie so far.*subtract"):
        in_enough_precision(PIXELS + 1e9, "train_features")
