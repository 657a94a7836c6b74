from torch import Tensor

from fscil_tui.methods.baseline import Baseline
from fscil_tui.methods.face_losses import CLASSIFIER_FOR
from fscil_tui.methods.head import Head, Outcome, Targets
from fscil_tui.methods.settings import Task


class BaselineHead(Head):
    def __init__(self, settings: Baseline, task: Task) -> None:
        super().__init__()
        classes, width, margin = task.base_classes, task.feature_width, settings.margin
        build = CLASSIFIER_FOR[settings.loss]
        self.classifier = build(classes, width, settings.temperature, margin, margin)

    def forward(self, features: Tensor, targets: Targets) -> Outcome:
        loss, scores = self.classifier(features, targets)
        return Outcome({"classification": loss}, scores)
