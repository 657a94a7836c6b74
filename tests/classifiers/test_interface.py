import numpy as np
import pytest

from fscil_tui.backbones import BACKBONES
from fscil_tui.classifiers import CLASSIFIERS, TrainedModel
from fscil_tui.classifiers.class_mean import ClassMeanLearner
from fscil_tui.classifiers.interface import ClassWiseLearner, Description, class_means, unit
from fscil_tui.classifiers.teen import Teen, TeenLearner
from fscil_tui.data import DATA_SOURCES

MODEL = TrainedModel({"backbone": 2})
FEATURES, LABELS = np.array([[3, 4], [0, 2]], dtype="f4"), np.arange(2)
COSINES = np.array([[1, 0.8], [0.8, 1]])


class EarlierNames(ClassWiseLearner[Description]):
    def describe(self, features, labels):
        return list(unit(class_means(features, labels)))

    def match(self, classes, embedded):
        return np.array(classes) @ unit(embedded).T


class Negating:
    def describe(self, features, labels):
        return [-each for each in super().describe(features, labels)]


class NegatedMeans(Negating, ClassMeanLearner):
    pass


class DoubledAgain(NegatedMeans):
    def compute_prototypes(self, features, labels):
        return [2 * each for each in super().compute_prototypes(features, labels)]


class HalvedTeen(TeenLearner):
    def match(self, classes, embedded):
        return super().match(classes, embedded) / 2


@pytest.mark.parametrize(
    ("learner", "factor"),
    [
        (EarlierNames(), 1),
        (ClassMeanLearner(MODEL), 1),
        (NegatedMeans(MODEL), -1),
        (DoubledAgain(MODEL), -2),
        (HalvedTeen(MODEL, Teen(name="teen", shift=0)), 0.5),
    ],
)
def test_either_pair_of_names_can_be_written_and_both_called(learner, factor):
    learner.learn(FEATURES, LABELS)
    embedded, expected = learner.embed(FEATURES), pytest.approx(factor * COSINES)
    assert learner.scores(FEATURES) == expected
    assert learner.match(learner.describe(FEATURES, LABELS), embedded) == expected
    prototypes = learner.compute_prototypes(FEATURES, LABELS)
    assert learner.score_prototypes(prototypes, embedded) == expected


def test_a_learner_that_writes_neither_name_is_abstract():
    class Half(ClassWiseLearner):
        def describe(self, features, labels):
            return []

    with pytest.raises(TypeError, match="score_prototypes"):
        Half()


@pytest.mark.parametrize("registry", [CLASSIFIERS, BACKBONES, DATA_SOURCES])
def test_every_key_is_described(registry):
    for name in registry.names():
        component = registry.load(name)
        bare = [key for key, field in component.model_fields.items() if not field.description]
        assert set(bare) <= {"name"}, name
