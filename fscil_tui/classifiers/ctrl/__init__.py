"""CTRL-FSCIL's second phase: relation-disentanglement-guided adaptation."""

from typing import Annotated, ClassVar, Literal

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from fscil_tui.classifiers.interface import Classifier, Learner, TrainedModel

Balance = Literal["inverse", "printed", "none"]


class Ctrl(Classifier):
    needs_method: ClassVar[str | None] = "ctrl"

    steps: PositiveInt | Annotated[list[PositiveInt], Field(min_length=1)] = 100
    batch_size: PositiveInt = 64
    lr: PositiveFloat = 0.2
    momentum: float = Field(default=0.9, ge=0, lt=1)
    weight_decay: NonNegativeFloat = 5e-4
    warmup_steps: NonNegativeInt = 5
    final_lr_fraction: float = Field(default=0.01, ge=0, le=1)
    balance: Balance = "inverse"
    clip_norm: PositiveFloat | None = 1.0

    def steps_in(self, session: int) -> int:
        """A list's last entry also serves all later sessions."""
        listed = self.steps if isinstance(self.steps, list) else [self.steps]
        return listed[min(session, len(listed)) - 1]

    def build(self, model: TrainedModel) -> Learner:
        from fscil_tui.classifiers.ctrl.learner import CtrlLearner

        return CtrlLearner(self, model)
