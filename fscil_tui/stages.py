"""The recipe keys of a stage of training: its batches, its optimiser and its schedule."""

from typing import Annotated, Literal, Self

from pydantic import (
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    ValidationInfo,
    field_validator,
    model_validator,
)

from fscil_tui.components import BudgetKey, MethodKey, Settings, When
from fscil_tui.schedules import cosine_factor, warmup_factor
from fscil_tui.transforms import Fraction

_AT_MILESTONES = When.equal("schedule", "milestones")
_WITH_CONVOLUTIONS = When(
    "where the backbone's own weights train", lambda _, recipe: not recipe.backbone.is_tuned
)


class Train(Settings):
    """The keys of one training stage: base training, a method's further stage or a session.

    With `way`, each batch is an episode: `batch_size` / `way` rounds of one image from each of
    `way` classes, so that image i belongs to the episode's class i % `way`.
    """

    epochs: BudgetKey[PositiveInt] = Field(default=100, description="Passes over the images.")
    batch_size: MethodKey[int] = Field(default=128, ge=2, description="Images in a step.")
    micro_batch: MethodKey[int | None] = Field(
        default=None,
        ge=2,
        description="If set, a batch goes through the network in pieces of about so many images, "
        "and their gradients add up. BatchNorm and mixup work on each piece alone.",
    )
    way: MethodKey[int | None] = Field(
        default=None, ge=2, description="If set, each batch is an episode of so many classes."
    )
    episodes: Annotated[BudgetKey[int], When.set("way")] = Field(
        default=50, ge=1, le=100_000, description="The episodes in an epoch."
    )
    optimizer: MethodKey[Literal["sgd", "adamw"]] = Field(
        default="sgd", description="AdamW has the betas momentum and 0.999."
    )
    lr: MethodKey[PositiveFloat] = Field(default=0.1, description="The learning rate.")
    muon_lr: Annotated[MethodKey[PositiveFloat | None], _WITH_CONVOLUTIONS] = Field(
        default=None,
        description="If set, Muon trains the backbone's convolutions, except those that read the "
        "image, at this learning rate: roughly an angle a step. It follows the schedule.",
    )
    backbone_lr_factor: MethodKey[NonNegativeFloat] = Field(
        default=1.0, description="The backbone's learning rate, as a multiple of lr."
    )
    momentum: MethodKey[float] = Field(default=0.9, gt=0, lt=1, description="Of every optimiser.")
    nesterov: Annotated[MethodKey[bool], When.equal("optimizer", "sgd")] = Field(
        default=True, description="Nesterov momentum."
    )
    weight_decay: MethodKey[NonNegativeFloat] = Field(
        default=5e-4, description="Added to the gradient by SGD, decoupled in AdamW; not in Muon."
    )
    clip_norm: MethodKey[PositiveFloat | None] = Field(
        default=None, description="If set, the gradient of a step is scaled down to this length."
    )
    schedule: MethodKey[Literal["milestones", "cosine"]] = Field(
        default="cosine", description="How the learning rate falls."
    )
    milestones: Annotated[MethodKey[list[Fraction]], _AT_MILESTONES] = Field(
        default=[0.6, 0.7],
        description="Shares of the training, rounded to whole epochs, so that a shortened run "
        "keeps its decays.",
    )
    decay: Annotated[MethodKey[Fraction], _AT_MILESTONES, When.set("milestones")] = Field(
        default=0.1, description="The learning rate's factor at a milestone."
    )
    final_lr_fraction: Annotated[MethodKey[Fraction], When.equal("schedule", "cosine")] = Field(
        default=0.0, description="The share of lr at which the cosine ends."
    )
    warmup_steps: MethodKey[NonNegativeInt] = Field(
        default=0, description="Steps of a linear rise from near zero."
    )
    eval_mode: MethodKey[bool] = Field(
        default=False, description="Train with BatchNorm's statistics frozen, and no dropout."
    )

    @field_validator("milestones", mode="before")
    @classmethod
    def _refuse_epochs(cls, given: object, known: ValidationInfo) -> object:
        """Refuse milestones given as epochs, and suggest the shares to write instead."""
        listed = given if isinstance(given, list) else []
        if not listed or any(type(each) not in (int, float) for each in listed) or max(listed) <= 1:
            return given
        epochs = known.data.get("epochs", 0)
        if max(listed) > epochs:
            raise ValueError(
                f"should be shares of the training, not epochs. Divide {listed} by the epochs of "
                "the training that they were meant for"
            )
        shares = [round(at / epochs, len(str(epochs)) + 1) if at >= 1 else at for at in listed]
        raise ValueError(
            f"should be shares of the training, not epochs. For {listed} of {epochs} epochs, "
            f"write [{','.join(map(str, shares))}]"
        )

    @model_validator(mode="after")
    def _check_episodes(self) -> Self:
        if self.way and self.batch_size % self.way:
            raise ValueError(f"batch_size must be a multiple of way ({self.way})")
        if self.way and self.micro_batch:
            raise ValueError("an episode cannot be split; leave out way or micro_batch")
        return self

    def micro_batches(self, images: int) -> list[int]:
        """Return the micro-batches' sizes: as even as can be, and above 1 for BatchNorm."""
        count = max(1, min(-(-images // (self.micro_batch or images)), images // 2))
        return [images // count + (piece < images % count) for piece in range(count)]

    def learning_rate(self, step: int, steps_per_epoch: int) -> float:
        if self.schedule == "cosine":
            factor = cosine_factor(step, self.epochs * steps_per_epoch, self.final_lr_fraction)
        else:
            epoch = step // steps_per_epoch
            factor = self.decay ** sum(epoch >= round(at * self.epochs) for at in self.milestones)
        return self.lr * factor * warmup_factor(step, self.warmup_steps)
