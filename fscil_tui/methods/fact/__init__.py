"""FACT: Forward Compatible Few-Shot Class-Incremental Learning (CVPR 2022)."""

from typing import TYPE_CHECKING, ClassVar

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat

from fscil_tui.methods.settings import TEMPERATURE, Method, Task

if TYPE_CHECKING:
    from fscil_tui.methods.head import Head


class Fact(Method):
    """FACT (Zhou et al., CVPR 2022), whose virtual classes reserve room for the novel ones.

    The loss is L1 + balance (L2 + L3 + L4). L1 is the cross-entropy over the base classes. L2 hides
    the true class and asks for a virtual one. L3 asks that of a manifold mixup of two classes. L4
    hides that one, and asks for a base class. The classifier's rows are C x D, for all classes.

    Paper: https://arxiv.org/abs/2203.06953
    """

    published_as: ClassVar[str | None] = "FACT"
    needs_plain_labels: ClassVar[bool] = True

    temperature: PositiveFloat = Field(default=16.0, description=TEMPERATURE)
    balance: NonNegativeFloat = Field(default=0.001, description="The weight of L2, L3 and L4.")
    from_epoch: NonNegativeInt = Field(
        default=0, description="Those three count from this epoch on; the first is 0."
    )
    alpha: PositiveFloat = Field(
        default=0.5, description="The mixing ratio is drawn from Beta(alpha, alpha)."
    )
    mix_after: str = Field(
        default="block6",
        description="The layer whose feature maps are mixed: block6 of ResNet-20, or layer2 of "
        "ResNet-18.",
    )

    def draw_for_batch(self, random: np.random.Generator, images: int) -> NDArray[np.float64]:
        """Draw each image's mixup partner, and the batch's mixing ratio."""
        share = random.beta(self.alpha, self.alpha)
        return np.stack([random.permutation(images), np.full(images, share)], axis=1)

    def build(self, task: Task) -> "Head":
        from fscil_tui.methods.fact.head import FactHead

        return FactHead(self, task)
