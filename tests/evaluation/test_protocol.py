"""The session loop: what it tells a learner, and which result becomes a run's headline."""

import numpy as np
import pytest
from sklearn.neighbors import NearestCentroid

from fscil_tui import api
from fscil_tui.classifiers.class_mean import ClassMean, ClassMeanLearner
from fscil_tui.classifiers.interface import Classifier, Learner, class_means
from fscil_tui.evaluation.options import EvalInputs, EvalOptions
from fscil_tui.evaluation.scoring import score, score_features
from fscil_tui.runner.launching import Launch, create_run
from fscil_tui.sessions.class_wise import ClassWiseLoop, fastest_loop
from fscil_tui.sessions.loop import SessionLoop
from fscil_tui.sessions.on_features import FeatureLearner
from fscil_tui.sessions.protocol import Protocol
from fscil_tui.store.features import write_features
from tests.support.helpers import blob_features, quick_classifier

FEATURES = blob_features(noise=1.5)
MEANS = dict(zip(FEATURES.class_names, FEATURES.prototypes(), strict=True))


class Euclidean(Learner):
    def __init__(self):
        self.means = []

    def learn(self, features, labels):
        self.means += list(class_means(features, labels))

    def scores(self, features):
        return -np.square(features[:, None] - np.array(self.means)).sum(axis=2)


class ByName(Euclidean):
    """Knows each class beforehand, as a zero-shot classifier does."""

    def set_class_names(self, names):
        self.means = [MEANS[name] for name in names]

    def learn(self, features, labels):
        assert labels.max() + 1 == len(self.means)  # no later class is named yet


class ClassWiseByName(ClassMeanLearner):
    def set_class_names(self, names):
        self.names = names

    def compute_prototypes(self, features, labels):
        return list(self.embed(np.array([MEANS[self.names[n]] for n in np.unique(labels)])))


def classifier_of(make_learner):
    class Custom(Classifier):
        def build(self, model):
            return make_learner(model)

    return Custom(name="custom")


def test_the_loop_agrees_with_scikit_learn():
    shown = FEATURES.train_sessions >= 0
    oracle = NearestCentroid().fit(FEATURES.train_features[shown], FEATURES.train_labels[shown])
    result = score_features(FEATURES, classifier_of(lambda model: Euclidean())).scores
    expected = 100 * oracle.score(FEATURES.test_features, FEATURES.test_labels)
    assert (result.classes, result.accuracy[-1]) == ([4, 6, 8], pytest.approx(expected))


@pytest.mark.parametrize("name", ["class_mean", "whitened", "teen", "fecam"])
def test_the_fast_path_gives_the_loops_results(name):
    protocol = Protocol(FEATURES, FEATURES.pools(3, 2).drawn(0, 0, True))
    learners = [FeatureLearner(FEATURES, quick_classifier(name)) for _ in range(2)]
    fast_path = fastest_loop(learners[0], protocol)
    fast, plain = fast_path.run(protocol), SessionLoop(learners[1]).run(protocol)
    assert isinstance(fast_path, ClassWiseLoop)
    assert fast.metrics == plain.metrics
    assert np.array_equal(fast.predictions, plain.predictions)
    np.testing.assert_allclose(fast.margins, plain.margins, rtol=1e-3, atol=1e-4)


@pytest.mark.parametrize("make_learner", [lambda model: ByName(), ClassWiseByName])
def test_a_learner_that_knows_classes_by_name_is_unmoved_by_their_order(make_learner):
    classifier = classifier_of(make_learner)
    inputs = EvalInputs.of(FEATURES, EvalOptions(draws=6, shuffle_classes=True))
    shuffled = score(inputs, FeatureLearner(FEATURES, classifier)).scores
    assert set(shuffled.draws.last) == {score_features(FEATURES, classifier).scores.accuracy[-1]}
    assert len(set(shuffled.draws.mean)) > 1


def test_a_session_holds_only_its_own_shots():
    for session in Protocol(FEATURES).sessions:
        assert set(FEATURES.train_sessions[session.rows]) == {session.number}
        assert session.class_names == FEATURES.class_names[: 4 + 2 * session.number]


def test_the_headline_is_the_result_of_the_runs_own_recipe(store):
    run = create_run(store, Launch("digits/clom", name="a"))
    write_features(run.features_file, FEATURES)
    api.evaluate("a", "incremental.name=whitened")
    assert run.headline_number() is None
    assert api.evaluate("a")["result"] == run.headline_number() == 2
    assert run.result(2).incremental == ClassMean(name="class_mean").model_dump()
