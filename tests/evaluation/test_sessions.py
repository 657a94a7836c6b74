import itertools
import math
from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from sklearn.linear_model import Ridge
from sklearn.metrics import accuracy_score, confusion_matrix
from sklearn.metrics.pairwise import cosine_similarity
from sklearn.preprocessing import normalize

from fscil_tui.classifiers import CLASSIFIERS, TrainedModel, interface
from fscil_tui.classifiers.class_mean import ClassMean
from fscil_tui.classifiers.fecam import Fecam
from fscil_tui.classifiers.ranpac import Ranpac, RanpacLearner
from fscil_tui.classifiers.teen import Teen
from fscil_tui.classifiers.whitened import Whitened
from fscil_tui.errors import RunError
from fscil_tui.evaluation.scoring import score_features
from fscil_tui.methods import METHODS
from fscil_tui.methods.ctrl import Ctrl as CtrlMethod
from fscil_tui.methods.ctrl.classifier import Ctrl
from fscil_tui.methods.nc_fscil import NcFscil as NcFscilMethod
from fscil_tui.methods.nc_fscil.classifier import NcFscil
from fscil_tui.methods.settings import Task
from fscil_tui.sessions.class_wise import fastest_loop
from fscil_tui.sessions.metrics import SessionMetrics, session_metrics
from fscil_tui.sessions.on_features import FeatureLearner
from fscil_tui.sessions.protocol import Protocol
from tests.support.helpers import ON_FEATURES, blob_features, quick_classifier

CLASS_MEAN = ClassMean(name="class_mean")


def run_sessions(features, classifier):
    protocol = Protocol(features)
    return fastest_loop(FeatureLearner(features, classifier), protocol).run(protocol)


def with_heads(**options):
    torch.manual_seed(0)
    head = CtrlMethod(name="ctrl", hidden_width=64, embedding_width=32).build(Task(12, 4, 8))
    other = NcFscilMethod(name="nc_fscil", embedding_width=32).build(Task(12, 4, 8))
    tensors = head.session_tensors() | other.session_tensors()
    for name in ("cec", "fact"):
        tensors |= METHODS.load(name)(name=name).build(Task(12, 4, 8)).session_tensors()
    return blob_features(head={name: t.numpy() for name, t in tensors.items()}, **options)


def test_metrics_by_hand():
    labels = np.array([0, 0, 1, 1, 2, 2, 3, 3])
    scores = np.array(
        [
            *([9, 0, 0, 0], [9, 0, 0, 0], [0, 9, 0, 0], [0, 0, 9, 0]),  # three of four base
            *([0, 0, 9, 0], [9, 0, 5, 0], [9, 0, 0, 5], [0, 0, 9, 0]),  # one novel; three if alone
        ]
    )
    assert session_metrics(scores, labels, [2, 4]) == SessionMetrics(
        4, 50, 75, 25, 37.5, 75, 100, [75, 25]
    )
    assert session_metrics(scores[:3, :2], labels[:3], [2]) == SessionMetrics(
        2, 100, 100, top5_accuracy=100, by_session=[100]
    )
    assert session_metrics(np.eye(2)[::-1], np.arange(2), [1, 2]).harmonic_mean == 0


@given(st.integers(0, 1000), st.sampled_from([None, ["f"], ["g"]]))
def test_class_means_add_the_cosines_of_each_part(seed, wanted):
    features = blob_features(seed, noise=1.5)
    features = replace(features, model=TrainedModel({"f": 4, "g": 8}))
    shown = features.train_sessions >= 0
    means = np.array(
        [features.train_features[shown & (features.train_labels == c)].mean(0) for c in range(8)]
    )
    columns = {"f": slice(0, 4), "g": slice(4, 12)}
    scores = sum(
        cosine_similarity(features.test_features[:, columns[part]], means[:, columns[part]])
        for part in wanted or columns
    )
    sessions = run_sessions(features, ClassMean(name="class_mean", parts=wanted))
    for metrics, classes in zip(sessions.metrics, (4, 6, 8), strict=True):
        tested = features.test_labels < classes
        expected = accuracy_score(features.test_labels[tested], scores[tested, :classes].argmax(1))
        assert metrics.accuracy == pytest.approx(100 * expected)
    expected = confusion_matrix(features.test_labels, scores.argmax(1))
    details = score_features(features, ClassMean(name="class_mean", parts=wanted)).details
    assert np.array_equal(details.confusion, expected)


def learned(classifier, features):
    learner = classifier.build(features.model)
    for session in range(3):
        shown = features.train_sessions == session
        learner.learn(features.train_features[shown], features.train_labels[shown])
    return learner


@given(st.integers(0, 1000), st.floats(0.01, 10))
def test_whitening_gives_the_cosine_in_the_mahalanobis_metric(seed, shrinkage):
    features = blob_features(seed)
    base = features.train_features[features.train_sessions == 0].reshape(4, 20, 12)
    within = np.mean([np.cov(each.T, bias=True) for each in base], axis=0)
    root = np.linalg.cholesky(np.linalg.inv(within + shrinkage * within.trace() / 12 * np.eye(12)))
    sides = (features.test_features, features.prototypes())
    expected = cosine_similarity(*((rows - base.mean(axis=(0, 1))) @ root for rows in sides))
    learner = learned(Whitened(name="whitened", shrinkage=shrinkage), features)
    assert learner.scores(features.test_features) == pytest.approx(expected, abs=1e-4)


def test_teen_by_hand():
    learner = Teen(name="teen", shift=0.5, temperature=math.log(4 / 3) / 0.6).build(
        TrainedModel({"backbone": 3})
    )
    learner.learn(np.array([[2, 0, 0], [0, 5, 0]], dtype="f4"), np.array([0, 1]))
    learner.learn(np.array([[3, 0, 4]], dtype="f4"), np.array([2]))
    # The cosines 0.6 and 0 weigh the base classes 4 to 3, so (.6, 0, .8) moves to (.8, .6, 0).
    halfway = np.array([0.7, 0.3, 0.4])
    expected = np.array([[1, 0, 0], [0, 1, 0], halfway / np.linalg.norm(halfway)])
    assert pytest.approx(expected, abs=1e-6) == learner.scores(np.eye(3, dtype="f4")).T


def in_two_parts(features):
    return replace(features, model=replace(features.model, parts={"f": 4, "g": 8}))


@given(st.integers(0, 1000), st.sampled_from([0.1, 1, 100]), st.sampled_from([0.5, 1]))
def test_fecam_is_the_mahalanobis_distance_under_shrunk_correlations(seed, shrinkage, power):
    features = in_two_parts(blob_features(seed))

    def powered(rows):
        return np.sign(rows) * np.abs(rows.astype("f8")) ** power

    expected = np.zeros((len(features.test_labels), 8))
    for label, part in itertools.product(range(8), (slice(0, 4), slice(4, 12))):
        shown = (features.train_labels == label) & (features.train_sessions >= 0)
        samples = features.train_features[shown, part]
        covariance, diagonal = np.cov(powered(samples).T), np.eye(samples.shape[1], dtype=bool)
        means = np.where(diagonal, covariance[diagonal].mean(), covariance[~diagonal].mean())
        shrunk = covariance + shrinkage * means
        correlation = shrunk / np.sqrt(np.outer(shrunk.diagonal(), shrunk.diagonal()))
        sides = (features.test_features[:, part], samples.mean(0, keepdims=True))
        rows, centre = (normalize(powered(side)) for side in sides)
        distances = cdist(rows, centre, "mahalanobis", VI=np.linalg.inv(correlation))
        expected[:, label] -= distances[:, 0] ** 2
    learner = learned(Fecam(name="fecam", shrinkage=shrinkage, power=power), features)
    assert learner.scores(features.test_features) == pytest.approx(expected, rel=2e-3, abs=1e-4)


def test_fecam_with_one_shot_is_the_distance_between_unit_vectors():
    learner = Fecam(name="fecam").build(TrainedModel({"backbone": 2}))
    learner.learn(np.array([[9, 16], [1, 0]], dtype="f4"), np.arange(2))
    # The roots of (9, 16) point to (.6, .8); its squared distance to (0, 1) is .36 + .04.
    assert learner.scores(np.array([[0, 4]], dtype="f4"))[0] == pytest.approx([-0.4, -2])


@pytest.mark.parametrize("weigh", [True, False])
def test_ranpac_is_one_ridge_regression_over_all_sessions(weigh, monkeypatch):
    monkeypatch.setattr(interface, "BLOCK_ROWS", 32)
    features = in_two_parts(blob_features(noise=1.5))
    learner = learned(Ranpac(name="ranpac", width=50, ridge=0.3, weigh_classes=weigh), features)

    def hidden(rows):
        units = np.hstack([normalize(rows[:, :4]), normalize(rows[:, 4:])])
        return np.maximum(units @ learner.projection, 0).astype("f8")

    shown = features.train_sessions >= 0
    inputs, labels = hidden(features.train_features[shown]), features.train_labels[shown]
    weights = 1 / np.bincount(labels)[labels] if weigh else np.ones(len(labels))
    oracle = Ridge(alpha=0.3 * weights @ np.square(inputs).sum(1) / 50, fit_intercept=False)
    expected = oracle.fit(inputs, np.eye(8)[labels], weights).predict(
        hidden(features.test_features)
    )
    assert learner.scores(features.test_features) == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("name", ON_FEATURES)
def test_neither_later_sessions_nor_test_labels_change_a_result(name):
    features, classifier = with_heads(noise=1.5), quick_classifier(name)
    before = run_sessions(features, classifier)

    hidden = np.isin(features.train_sessions, [2, -1])[:, None]
    later_tests = (features.test_labels >= 6)[:, None]
    changed = replace(
        features,
        train_features=np.where(hidden, 7, features.train_features),
        test_features=np.where(later_tests, -7, features.test_features),
    )
    after = run_sessions(changed, classifier).metrics
    assert before.metrics[:2] == after[:2]
    assert before.metrics[2] != after[2]

    # If the predictions stay, swapping test labels can only swap rows of the confusion matrix.
    swap = np.array([1, 0, 3, 2, 5, 4, 7, 6])
    relabelled = score_features(
        replace(features, test_labels=swap[features.test_labels]), classifier
    )
    assert np.array_equal(
        relabelled.details.confusion[swap], score_features(features, classifier).details.confusion
    )


@pytest.mark.parametrize(
    "name", [name for name in ON_FEATURES if not CLASSIFIERS.load(name).needs_method]
)
def test_parts_are_treated_alike_whatever_their_scale(name):
    features = in_two_parts(blob_features(noise=1.5))
    scales = np.repeat([1, 256], [4, 8]).astype("f4")
    scaled = replace(
        features,
        train_features=features.train_features * scales,
        test_features=features.test_features * scales,
    )
    both = run_sessions(features, quick_classifier(name)).metrics
    assert run_sessions(scaled, quick_classifier(name)).metrics == both
    alone = replace(
        features,
        model=TrainedModel({"backbone": 8}),
        train_features=features.train_features[:, 4:],
        test_features=features.test_features[:, 4:],
    )
    chosen = run_sessions(features, quick_classifier(name, parts=["g"])).metrics
    assert chosen == run_sessions(alone, quick_classifier(name)).metrics != both


@pytest.mark.parametrize(
    "classifier", [Ctrl(name="ctrl"), Ctrl(name="ctrl", objective="finetune"), NcFscil(name="nc")]
)
def test_a_learned_classifier_learns_novel_classes_and_keeps_the_old(classifier):
    last = run_sessions(with_heads(noise=0.2), classifier).metrics[-1]
    assert last.base_accuracy > 90
    assert last.novel_accuracy > 90


def test_the_number_of_threads_does_not_change_what_is_learned():
    torch.manual_seed(0)
    head = CtrlMethod(name="ctrl").build(Task(160, 4, 8)).session_tensors()
    features = blob_features(width=160, head={name: t.numpy() for name, t in head.items()})
    usual, states = torch.get_num_threads(), []
    for threads in (1, 2):
        torch.set_num_threads(threads)
        learner = Ctrl(name="ctrl", steps=10).build(features.model)
        learner.learn(features.train_features[:80], features.train_labels[:80])
        learner.learn(features.train_features[80:], features.train_labels[80:])
        states.append(learner.network.state_dict())
    torch.set_num_threads(usual)
    torch.testing.assert_close(*states, atol=0, rtol=0)


def test_steps_can_differ_by_session():
    assert [Ctrl(name="ctrl", steps=[5, 7]).steps_in(session) for session in (1, 2, 3)] == [5, 7, 7]


def test_a_diverging_classifier_is_an_error():
    with pytest.raises(RunError, match="session 1, the ctrl classifier"):
        run_sessions(with_heads(), Ctrl(name="ctrl", lr=1e20, clip_norm=None))


def test_a_session_that_falls_to_chance_is_flagged(monkeypatch):
    assert score_features(blob_features(), CLASS_MEAN).scores.warnings == []
    scores = RanpacLearner.score_embedded
    monkeypatch.setattr(
        RanpacLearner,
        "score_embedded",
        lambda self, x: scores(self, x) * (self.weights.shape[1] < 8),
    )
    warnings = score_features(blob_features(), quick_classifier("ranpac")).scores.warnings
    assert warnings == ["collapsed to chance in session 2"]


def test_nc_fscil_repeats_earlier_novel_means_by_the_session_number():
    features = with_heads()
    learner = NcFscil(name="nc", steps=1, repeat_novel_means=True).build(features.model)
    for session in (0, 1):
        shown = features.train_sessions == session
        learner.learn(features.train_features[shown], features.train_labels[shown])
    assert learner.remembered_labels().tolist() == [0, 1, 2, 3, 4, 5, 4, 5]


@pytest.mark.parametrize("name", ON_FEATURES)
def test_a_built_in_classifier_scores_each_image_alone(name, monkeypatch):
    """Results rely on this test, and check only plug-ins."""
    monkeypatch.setattr("fscil_tui.sessions.loop.needs_check", lambda classifier: True)
    monkeypatch.setattr("fscil_tui.sessions.class_wise.needs_check", lambda classifier: True)
    assert len(score_features(with_heads(), quick_classifier(name)).scores.accuracy) == 3
