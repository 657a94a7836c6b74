from torch import Tensor

from fscil_tui.methods.head import Head, Outcome, Targets
from fscil_tui.methods.margins import MarginClassifier
from fscil_tui.methods.settings import Task


class BaselineHead(Head):
    def __init__(self, task: Task, temperature: float, margin: float) -> None:
        super().__init__()
        self.classifier = MarginClassifier(
            task.base_classes, task.feature_width, temperature, margin, margin
        )

    def forward(self, features: Tensor, targets: Targets) -> Outcome:
        loss, scores = self.classifier(features, targets)
        return Outcome({"classification": loss}, scores)
