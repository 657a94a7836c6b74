"""The protocol without cached features, as a learner of images would go through it."""

import numpy as np
import pytest
from sklearn.neighbors import NearestCentroid

from fscil_tui.classifiers.class_mean import ClassMean
from fscil_tui.data.digits import Digits
from fscil_tui.data.draws import Pools
from fscil_tui.data.folders import DataFolders
from fscil_tui.evaluation.protocol import Sessions, sessions_of
from fscil_tui.evaluation.recipes import evaluation_recipe
from fscil_tui.evaluation.results import Scores, keep_result
from fscil_tui.evaluation.sessions import run_sessions, taught_learner
from fscil_tui.runner.launching import Launch, create_run
from tests.support.helpers import blob_features


@pytest.mark.filterwarnings("ignore:self.within_class_std_dev_")  # the corner pixels are blank
def test_a_learner_of_images_gets_a_result_with_marks(store):
    run = create_run(store, Launch("digits/clom", ["train.epochs=1"]))
    data = Digits(name="digits").load(DataFolders(store.data_folder))
    train, test = (x.reshape(len(x), -1) / 255 for x in (data.train_images, data.test_images))
    labels, arrivals = data.train_labels, data.train_sessions
    draw = Pools(labels, arrivals, np.arange(len(labels)), None, None).own()
    means, graded = [], []
    steps = sessions_of(labels, arrivals, data.test_labels, draw)
    for session in steps:
        assert set(arrivals[session.rows]) == {session.number}
        means += [
            train[session.rows][session.labels == c].mean(0) for c in np.unique(session.labels)
        ]
        distances = np.square(test[session.test_rows, None] - np.array(means)).sum(2)
        graded.append(session.grade(-distances, "pixels"))
    metrics = [each.metrics for each in graded]
    sessions = Sessions.of(metrics, steps, graded[-1], data.class_names, np.array(means))
    number = keep_result(run, run.info(), evaluation_recipe(run), Scores.of(sessions, True))

    oracle = NearestCentroid().fit(train[arrivals >= 0], labels[arrivals >= 0]).predict(test)
    result = run.result(number)
    assert np.array_equal(sessions.predictions, oracle)
    assert result.accuracy[-1] == 100 * (oracle == data.test_labels).sum() / 500
    assert (result.classes, result.marks) == ([6, 8, 10], ["fewer epochs (1 of 6)"])


def test_a_taught_learner_predicts_as_the_last_session_did():
    features, classifier = blob_features(noise=1.5), ClassMean(name="class_mean")
    learner = taught_learner(features, classifier, features.pools().own())
    expected = run_sessions(features, classifier).predictions
    assert np.array_equal(learner.scores(features.test_features).argmax(1), expected)
