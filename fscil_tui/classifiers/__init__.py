"""The classifiers that learn the sessions. One that needs a method's head is in `methods/`."""

from fscil_tui.classifiers.interface import Classifier, Learner, TrainedModel
from fscil_tui.components import Registry, modules_in

CLASSIFIERS: Registry[Classifier] = Registry(
    "fscil_tui.classifiers",
    {
        **modules_in("methods", "classifier"),
        "calibrated": "fscil_tui.classifiers.calibrated:Calibrated",
        "class_mean": "fscil_tui.classifiers.class_mean:ClassMean",
        "fecam": "fscil_tui.classifiers.fecam:Fecam",
        "finetune": "fscil_tui.classifiers.fine_tuning:Finetune",
        "icarl": "fscil_tui.classifiers.fine_tuning:Icarl",
        "joint": "fscil_tui.classifiers.fine_tuning:Joint",
        "ranpac": "fscil_tui.classifiers.ranpac:Ranpac",
        "teen": "fscil_tui.classifiers.teen:Teen",
        "text_blend": "fscil_tui.classifiers.text:TextBlend",
        "whitened": "fscil_tui.classifiers.whitened:Whitened",
        "zero_shot": "fscil_tui.classifiers.text:ZeroShot",
    },
)

__all__ = ["CLASSIFIERS", "Classifier", "Learner", "TrainedModel", "ignores_seed"]


def ignores_seed(classifier: str) -> bool:
    """Whether a classifier makes no random choice. A plug-in may, whatever class it extends."""
    return CLASSIFIERS.is_built_in(classifier) and not CLASSIFIERS.load(classifier).uses_seed
