"""Each quicker way to a classifier's scores equals the plain one, in float64."""

import json
from copy import deepcopy
from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics.pairwise import cosine_similarity

from fscil_tui import api
from fscil_tui.classifiers import TrainedModel, fecam, precision
from fscil_tui.classifiers.adapting import learner as adapting
from fscil_tui.classifiers.whitened import whiten, whitening
from fscil_tui.inference.onnx_classifiers import scorer_of
from fscil_tui.methods import METHODS, Method
from fscil_tui.methods.settings import Task
from fscil_tui.sessions import on_features
from fscil_tui.sessions.loop import SessionLoop
from fscil_tui.sessions.on_features import FeatureLearner
from fscil_tui.sessions.protocol import Protocol
from fscil_tui.threads import block_threads, map_blocks, one_thread
from tests.support.helpers import blob_features, quick_classifier


@pytest.fixture(scope="module", autouse=True)
def in_float64():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(precision, "LEAST_SPREAD_IN_FLOAT32", np.inf)
        yield


def taught(learner, features, sessions=range(3)):
    for session in sessions:
        shown = features.train_sessions == session
        learner.learn(features.train_features[shown], features.train_labels[shown])
    return learner


@pytest.mark.parametrize(
    ("name", "keys"),
    [
        ("ctrl", {"repeat_novel_means": True, "loss_weight": 5, "weight_decay": 0.05}),
        ("ctrl", {"objective": "finetune", "batch_size": 7, "clip_norm": None}),
        ("nc_fscil", {"repeat_novel_means": True, "mixup_alpha": 0.8, "weight_decay": 0.05}),
    ],
)
@pytest.mark.parametrize("dimension", [11, 40])  # fewer than the last session's rows, and more
def test_sessions_learn_the_same_weights_with_shortcuts(name, keys, dimension):
    torch.manual_seed(0)
    method: Method = METHODS.load(name)(name=name, embedding_width=16)
    head = method.build(Task(dimension, 4, 8)).session_tensors()
    features = blob_features(width=dimension, head={k: t.numpy() for k, t in head.items()})
    quick, plain = (quick_classifier(name, **keys).build(features.model) for _ in "12")
    plain.shortcuts, start = False, deepcopy(plain.network.state_dict())
    ours, theirs = (taught(each, features).network.state_dict() for each in (quick, plain))
    torch.testing.assert_close(ours, theirs, rtol=0, atol=1e-11)
    assert all((ours[key] - start[key]).abs().max() > 1e-4 for key in ours)
    tests = features.test_features
    assert np.array_equal(quick.rankings(tests).argsort(), plain.scores(tests).argsort())


@given(st.integers(0, 1000), st.sampled_from([5, 60]), st.sampled_from([1e-4, 1]), st.booleans())
def test_ranpac_solves_the_same_from_one_decomposition(seed, width, ridge, weigh):
    features, kind = blob_features(seed), quick_classifier("ranpac")
    classifier = kind.model_copy(update={"width": width, "ridge": ridge, "weigh_classes": weigh})
    plain = taught(classifier.build(features.model), features, [0])
    (base := deepcopy(plain)).prepare_draws()
    taught(deepcopy(base), features, [1, 2])  # another draw must leave no trace
    quick = taught(deepcopy(base), features, [1, 2])
    assert quick.weights == pytest.approx(taught(plain, features, [1, 2]).weights, abs=1e-8)
    assert quick.sums.nbytes == plain.sums.gram.nbytes + plain.sums.products.nbytes


@given(st.integers(0, 1000), st.sampled_from([1, 9, 512]))
def test_fecam_multiplies_its_squares_out(seed, directions_at_once):
    random = np.random.default_rng(seed)
    ellipsoids = [
        fecam.Ellipsoid(*(random.normal(size=shape) for shape in (7, 7, (7, count), count)))
        for count in (1, 4, 2, 3)
    ]
    rows, expected = random.normal(size=(5, 7)), []
    for each in ellipsoids:
        inverse = np.diag(each.diagonal) - (each.directions * each.strengths) @ each.directions.T
        expected.append([(row - each.centre) @ inverse @ (row - each.centre) for row in rows])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(fecam, "DIRECTIONS_AT_ONCE", directions_at_once)
        found = fecam.squared_distances(ellipsoids, rows, random.normal(size=(1, 7)))
    assert found == pytest.approx(np.array(expected), abs=1e-9)


@given(st.integers(0, 1000), st.sampled_from([1e-3, 1, 100]), st.integers(1, 5))
def test_wide_features_are_whitened_through_their_samples(seed, shrinkage, per_class):
    random, labels = np.random.default_rng(seed), np.repeat(np.arange(3), per_class)
    features, rows = random.normal(size=(len(labels), 30)), random.normal(size=(6, 30))
    within = np.mean([np.cov(each.T, bias=True) for each in np.split(features, 3)], axis=0)
    within = within if per_class > 1 else np.zeros((30, 30))
    added = shrinkage * max(within.trace() / 30, 1e-12)
    root = np.linalg.cholesky(np.linalg.inv(within + added * np.eye(30)))
    matrix = whitening(features, labels, shrinkage)
    assert matrix.shape == features.shape
    found = cosine_similarity(whiten(rows, matrix))
    assert found == pytest.approx(cosine_similarity(rows @ root), abs=1e-9)


@pytest.mark.parametrize("name", ["whitened", "calibrated"])
def test_wide_whitening_goes_into_onnx(name):
    features = blob_features(width=200)
    learner = taught(quick_classifier(name).build(features.model), features)
    found = scorer_of(learner)(torch.tensor(features.test_features).double())
    assert found.numpy() == pytest.approx(learner.scores(features.test_features), abs=1e-6)


@settings(max_examples=12)
@given(st.sampled_from(["teen", "calibrated", "fecam", "ranpac"]), st.sampled_from([7, 1024]))
def test_kept_embeddings_and_scores_are_the_learners_own(name, rows_at_once):
    features = replace(blob_features(noise=1.5), model=TrainedModel({"a": 5, "b": 7}))
    learner, protocol = FeatureLearner(features, quick_classifier(name)), Protocol(features)

    def check(number, metrics):
        rows = protocol.test_rows(protocol.sessions[number])
        own = learner.learner.scores(features.test_features[rows])
        assert learner.scores(rows) == pytest.approx(own, abs=1e-9)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(on_features, "THREAD_ROWS", rows_at_once)
        assert len(SessionLoop(learner).run(protocol, check).metrics) == 3


def test_blocks_get_the_threads_that_blas_gives_up():
    from threadpoolctl import threadpool_info, threadpool_limits

    def blas_threads(_=None):
        return {each["num_threads"] for each in threadpool_info() if each["user_api"] == "blas"}

    with threadpool_limits(3):
        assert block_threads() == 1
        with one_thread(), one_thread():
            assert (block_threads(), torch.get_num_threads()) == (3, 1)
            assert map_blocks(blas_threads, range(2)) == [{1}, {1}]
        assert blas_threads() == {3}


@pytest.mark.slow
def test_a_result_without_shortcuts_is_repeated_without_them(trained, fscil, monkeypatch):
    run = trained.run("ctrl")
    assert (run.result(1).shortcuts, trained.run("clom").result(1).shortcuts) == (True, False)
    with monkeypatch.context() as patch:  # as version 0.3.0 scored and stored it
        patch.setattr(adapting.AdaptingLearner, "shortcuts", False)
        api.evaluate("ctrl")
        api.evaluate("ctrl", draws=2)
    for file in (run.path / "results" / f"{number}.json" for number in (2, 3)):
        values = json.loads(file.read_text())
        assert values.pop("shortcuts") is False
        file.write_text(json.dumps(values))
    run.learner_file(2).unlink()
    monkeypatch.setattr(adapting, "within_span", None)
    assert api.class_accuracies("ctrl@3")
    assert len(api.Predictor("ctrl@2").class_names) == 10
    fscil("pack", "ctrl@2", "ctrl@3", "-o", "old.zip")
    verdicts = fscil("verify", "old.zip", "--from", "features", "--json").json()
    assert [each["difference"] for each in verdicts] == [0, 0]
