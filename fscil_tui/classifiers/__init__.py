"""Incremental rules on frozen features."""

from fscil_tui.classifiers.interface import Classifier, Learner, TrainedModel
from fscil_tui.components import Registry

CLASSIFIERS: Registry[Classifier] = Registry(
    "fscil_tui.classifiers",
    {
        "asp": "fscil_tui.classifiers.asp:Asp",
        "calibrated": "fscil_tui.classifiers.calibrated:Calibrated",
        "cec": "fscil_tui.classifiers.cec:Cec",
        "class_mean": "fscil_tui.classifiers.class_mean:ClassMean",
        "ctrl": "fscil_tui.classifiers.ctrl:Ctrl",
        "fact": "fscil_tui.classifiers.fact:Fact",
        "fecam": "fscil_tui.classifiers.fecam:Fecam",
        "finetune": "fscil_tui.classifiers.fine_tuning:Finetune",
        "icarl": "fscil_tui.classifiers.fine_tuning:Icarl",
        "joint": "fscil_tui.classifiers.fine_tuning:Joint",
        "nc_fscil": "fscil_tui.classifiers.nc_fscil:NcFscil",
        "ranpac": "fscil_tui.classifiers.ranpac:Ranpac",
        "sec_prompt": "fscil_tui.classifiers.sec_prompt:SecPrompt",
        "teen": "fscil_tui.classifiers.teen:Teen",
        "text_blend": "fscil_tui.classifiers.text:TextBlend",
        "whitened": "fscil_tui.classifiers.whitened:Whitened",
        "zero_shot": "fscil_tui.classifiers.text:ZeroShot",
    },
)

__all__ = ["CLASSIFIERS", "Classifier", "Learner", "TrainedModel"]
