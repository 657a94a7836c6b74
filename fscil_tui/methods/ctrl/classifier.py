"""CTRL-FSCIL's second phase: relation-disentanglement-guided adaptation."""

from typing import ClassVar, Literal

from pydantic import Field

from fscil_tui.classifiers.adapting import Adapting
from fscil_tui.classifiers.interface import Learner, TrainedModel


class Ctrl(Adapting):
    """CTRL-FSCIL's sessions, which train the controller towards fixed class targets (Eq. 7).

    The target t_c (of t: C x E) is the base classifier's row for a base class, and a proxy for a
    novel one. The controller g trains on x: N x D, with the weights gamma of `balance`:

        loss = loss_weight sum_n gamma_n (1 - cos(g(x_n), t_{y_n})),   score_c(x) = cos(g(x), t_c)

    Paper: https://arxiv.org/abs/2403.11070
    """

    needs_method: ClassVar[str | None] = "ctrl"

    objective: Literal["disentangle", "finetune"] = Field(
        default="disentangle",
        description="disentangle is Eq. 7; finetune is the ablation without proxies, by Eq. 4.",
    )

    def too_many_classes(self, most: int, wanted: int) -> str:
        return (
            f"{super().too_many_classes(most, wanted)}: each novel class takes one of the "
            "method.proxies that base training placed"
        )

    def build(self, model: TrainedModel) -> Learner:
        from fscil_tui.methods.ctrl.learner import CtrlLearner, FineTuner

        if self.objective == "finetune":
            return FineTuner(self, model)
        return CtrlLearner(self, model)
