"""Settings shared by the classifiers that train a small network in each session."""

from typing import Annotated, Literal

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from fscil_tui.classifiers.interface import Classifier

Balance = Literal["inverse", "printed", "none"]
Steps = PositiveInt | Annotated[list[PositiveInt], Field(min_length=1)]


class Adapting(Classifier):
    steps: Steps = 100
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
