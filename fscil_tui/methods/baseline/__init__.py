"""The cosine classifier with an optional margin (CLOM, Eq. 2)."""

from typing import TYPE_CHECKING, Annotated

from pydantic import Field, PositiveFloat

from fscil_tui.methods.settings import (
    FIXED_SCALE,
    MARGIN_LOSS,
    TEMPERATURE,
    MarginLoss,
    Method,
    Task,
)

if TYPE_CHECKING:
    from fscil_tui.methods.head import Head


class Baseline(Method):
    """The cosine classifier baseline.

    Its loss is the cross-entropy of scaled cosines, with the margin added to every wrong class:

        loss = CE(temperature (cos(f, W) + margin (1 - onehot(y))), y),   f: N x D, W: C x D
    """

    recipes = ("baseline", "finetune", "icarl", "joint", "best", "best-vit", "lora")

    temperature: Annotated[PositiveFloat, FIXED_SCALE] = Field(
        default=16.0, description=TEMPERATURE
    )
    margin: float = Field(default=0.0, description="Added to the wrong classes' cosines (Eq. 2).")
    loss: MarginLoss = Field(default="cosine", description=MARGIN_LOSS)

    def build(self, task: Task) -> "Head":
        from fscil_tui.methods.baseline.head import BaselineHead

        return BaselineHead(self, task)
