"""Settings shared by the classifiers that train a small network in each session."""

from typing import Annotated, Literal

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from fscil_tui.classifiers.interface import Classifier

Balance = Literal["inverse", "printed", "none"]
StepCount = Annotated[int, Field(gt=0, le=1_000_000)]
Steps = StepCount | Annotated[list[StepCount], Field(min_length=1)]

STEPS = "The SGD steps in a session. A list gives each session its own, and its last entry repeats."
LEARNING_RATE = "The peak learning rate in a session."


class Adapting(Classifier):
    """A classifier whose sessions run SGD on their shots and on each earlier class's mean."""

    steps: Steps = Field(default=100, description=STEPS)
    batch_size: PositiveInt = Field(
        default=64, description="How many of the shots and earlier class means a step takes."
    )
    lr: PositiveFloat = Field(default=0.2, description=LEARNING_RATE)
    momentum: float = Field(default=0.9, ge=0, lt=1, description="SGD's momentum.")
    weight_decay: NonNegativeFloat = Field(default=5e-4, description="SGD's weight decay.")
    warmup_steps: NonNegativeInt = Field(
        default=5, description="The steps over which the learning rate rises in each session."
    )
    final_lr_fraction: float = Field(
        default=0.01,
        ge=0,
        le=1,
        description="The fraction of the learning rate at which the cosine schedule ends.",
    )
    loss_weight: PositiveFloat = Field(
        default=1.0, description="What a session's loss is multiplied by, before any clipping."
    )
    balance: Balance = Field(
        default="inverse",
        description="A sample's weight in its batch: inverse is 1 / its class's count, printed is "
        "that count (Eq. 7 of CTRL-FSCIL), and none is uniform.",
    )
    clip_norm: PositiveFloat | None = Field(
        default=1.0, description="The largest norm of a gradient; null does not clip."
    )
    repeat_novel_means: bool = Field(
        default=False,
        description="Repeat the means of earlier novel classes as often as the session's number.",
    )

    def steps_in(self, session: int) -> int:
        """Return the SGD steps of a session, counted from 1."""
        listed = self.steps if isinstance(self.steps, list) else [self.steps]
        return listed[min(session, len(listed)) - 1]
