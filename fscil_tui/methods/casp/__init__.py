"""CASP: learned offsets on the class token's query, key and value, and mixed tokens."""

from typing import TYPE_CHECKING, ClassVar

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat

from fscil_tui.methods.settings import TEMPERATURE, Method, Task

if TYPE_CHECKING:
    from torch import nn

    from fscil_tui.methods.head import Head


class Casp(Method):
    """CASP (Pattern Recognition, 2026), as in its authors' code, huangshuai0605/CASP.

    The loss is CE(x) + mix_weight x CE(mixed), where `mixed` blends the tokens of two images after
    `mix_block`, and their labels in the same ratio. Each block adds 3 x D learned offsets to the
    class token's query, key and value.

    Paper: https://doi.org/10.1016/j.patcog.2026.113306
    """

    published_as: ClassVar[str | None] = "CASP"
    needs_plain_labels: ClassVar[bool] = True

    temperature: PositiveFloat = Field(default=16.0, description=TEMPERATURE)
    dropout: float = Field(default=0.2, ge=0, lt=1, description="On the blocks' offsets.")
    mix_block: NonNegativeInt = Field(
        default=5, description="The block after which tokens are mixed, counted from 0."
    )
    mix_weight: NonNegativeFloat = Field(default=0.05, description="Of the mixed tokens' loss.")
    mix_alpha: PositiveFloat = Field(
        default=2.0, description="The ratio is drawn from Beta(alpha, alpha), once for a batch."
    )

    def adapt_backbone(self, backbone: "nn.Module", task: Task) -> "nn.Module":
        from fscil_tui.methods.casp.head import CaspVit

        return CaspVit(backbone, self)

    def build(self, task: Task) -> "Head":
        from fscil_tui.methods.casp.head import CaspHead

        return CaspHead(self, task)

    def passes_per_view(self) -> int:
        return 2

    def draw_for_batch(self, random: np.random.Generator, images: int) -> NDArray[np.float64]:
        """Draw the batch's mixing ratio, and numbers whose order gives each image its partner."""
        ratio = random.beta(self.mix_alpha, self.mix_alpha)
        return np.column_stack([np.full(images, ratio), random.random(images)])
