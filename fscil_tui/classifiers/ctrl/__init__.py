"""CTRL-FSCIL's second phase: relation-disentanglement-guided adaptation."""

from typing import ClassVar, Literal

from fscil_tui.classifiers.adapting import Adapting
from fscil_tui.classifiers.interface import Learner, TrainedModel


class Ctrl(Adapting):
    needs_method: ClassVar[str | None] = "ctrl"

    objective: Literal["disentangle", "finetune"] = "disentangle"

    def build(self, model: TrainedModel) -> Learner:
        from fscil_tui.classifiers.ctrl.learner import CtrlLearner, FineTuner

        return (FineTuner if self.objective == "finetune" else CtrlLearner)(self, model)
