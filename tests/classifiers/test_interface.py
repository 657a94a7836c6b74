import pytest

from fscil_tui.backbones import BACKBONES
from fscil_tui.classifiers import CLASSIFIERS
from fscil_tui.classifiers.interface import ClassWiseLearner
from fscil_tui.data import DATA_SOURCES


def test_a_learner_that_cannot_score_its_prototypes_is_abstract():
    class Half(ClassWiseLearner):
        def compute_prototypes(self, features, labels):
            return []

    with pytest.raises(TypeError, match="score_prototypes"):
        Half()


@pytest.mark.parametrize("registry", [CLASSIFIERS, BACKBONES, DATA_SOURCES])
def test_every_key_is_described(registry):
    for name in registry.names():
        component = registry.load(name)
        bare = [key for key, field in component.model_fields.items() if not field.description]
        assert set(bare) <= {"name"}, name
