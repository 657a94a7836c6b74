"""CLOSER: Towards Better Representation Learning for FSCIL (ECCV 2024)."""

from typing import TYPE_CHECKING, Annotated, ClassVar

from pydantic import Field, NonNegativeFloat, PositiveFloat

from fscil_tui.components import When
from fscil_tui.methods.settings import TEMPERATURE, Method, Task
from fscil_tui.transforms import Augmentation, Transform

if TYPE_CHECKING:
    from fscil_tui.methods.head import Head


class Closer(Method):
    """CLOSER (Oh et al., ECCV 2024), which spreads features and draws classes closer.

    Its loss is the cross-entropy at a low temperature, plus a self-supervised contrastive loss
    between an image's views, minus the mean cosine between images of different classes. With
    all views' features f: (views x N) x D, and rows W: C x D:

        CE(temperature cos(f, W), y) + contrast_weight InfoNCE(f) - inter_weight mean cos(f_i, f_j)

    Paper: https://arxiv.org/abs/2410.05627
    """

    published_as: ClassVar[str | None] = "CLOSER"

    views: int = Field(default=3, ge=2, le=16, description="Of each image, drawn independently.")
    temperature: PositiveFloat = Field(default=32.0, description=TEMPERATURE)
    contrast_temperature: Annotated[PositiveFloat, When.set("contrast_weight")] = Field(
        default=32.0, description="Multiplies the cosines in the contrastive loss."
    )
    contrast_weight: NonNegativeFloat = Field(default=0.1, description="The paper's lambda_ssc.")
    inter_weight: NonNegativeFloat = Field(default=1.0, description="The paper's lambda_inter.")

    def training_views(self, transform: Transform) -> list[Augmentation]:
        return [transform] * self.views

    def build(self, task: Task) -> "Head":
        from fscil_tui.methods.closer.head import CloserHead

        return CloserHead(self, task)
