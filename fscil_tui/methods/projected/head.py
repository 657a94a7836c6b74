from torch import Tensor

from fscil_tui.methods.ctrl.head import make_controller
from fscil_tui.methods.head import Head, Outcome, Targets
from fscil_tui.methods.margins import MarginClassifier
from fscil_tui.methods.projected import Projected
from fscil_tui.methods.settings import Task


class ProjectedHead(Head):
    def __init__(self, settings: Projected, task: Task) -> None:
        super().__init__()
        width = settings.embedding_width
        self.projector = make_controller(task.feature_width, settings.hidden_width, width)
        self.classifier = MarginClassifier(task.base_classes, width, settings.temperature, 0, 0)

    def forward(self, features: Tensor, targets: Targets) -> Outcome:
        loss, scores = self.classifier(self.projector(features), targets)
        return Outcome({"classification": loss}, scores)
