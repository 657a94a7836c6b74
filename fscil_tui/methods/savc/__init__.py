"""SAVC: Learning with Fantasy, a Semantic-Aware Virtual Contrastive constraint (CVPR 2023)."""

from typing import TYPE_CHECKING, ClassVar, Literal

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt

from fscil_tui.methods.settings import TEMPERATURE, Method, Task
from fscil_tui.transforms import Augmentation, Fraction, Overlapping, Transform

if TYPE_CHECKING:
    from fscil_tui.methods.head import Head

KEY_VIEW = 2
_CONTRAST = Augmentation(
    crop="resized", flip=True, jitter=0.4, hue=0.1, jitter_probability=0.8, greyscale=0.2
)


class Savc(Method):
    """SAVC (Song et al., CVPR 2023), which makes a class of each of an image's M variants.

    The variants are rotations x channel orders. The loss is their cross-entropy, plus supervised
    MoCo between a key crop and one large and several small query crops. Each variant is cached as a
    part, so class means add M cosines.

    With features f: (M x N) x D and rows W: (M x C) x D, and a weight for each contrast:

        loss = CE(temperature cos(f, W), (y, variant)) + SupCon(large) + SupCon(small)

    Paper: https://arxiv.org/abs/2304.00426
    """

    published_as: ClassVar[str | None] = "SAVC"
    needs_plain_labels: ClassVar[bool] = True

    rotations: Literal[1, 2, 4] = Field(default=2, description="2: by 180 degrees. 4: by 90.")
    channel_orders: Literal[1, 3] = Field(default=1, description="3: RGB, GBR and BRG.")
    temperature: PositiveFloat = Field(default=16.0, description=TEMPERATURE)
    embedding_width: PositiveInt = Field(default=32, description="The projection head's output.")
    queue_size: PositiveInt = Field(default=8192, description="The keys that are remembered.")
    key_momentum: Fraction = Field(default=0.995, description="Of the key encoder's weights.")
    contrast_temperature: float = Field(
        default=0.07, ge=0.025, description="Divides the cosines in the contrastive loss."
    )
    large_weight: NonNegativeFloat = Field(default=0.2, description="Of the large crop's loss.")
    small_weight: NonNegativeFloat = Field(default=0.8, description="Of the small crops' loss.")
    small_crops: int = Field(default=4, ge=1, le=16, description="Of each image.")
    large_crop: Augmentation = Field(
        default=_CONTRAST.model_copy(update={"min_area": 0.9}),
        description="The large query crop, and the key crop.",
    )
    small_crop: Augmentation = Field(
        default=_CONTRAST.model_copy(update={"size": 18, "min_area": 0.2, "max_area": 0.7}),
        description="Each small query crop. It overlaps the key crop.",
    )

    @property
    def variants(self) -> int:
        """Count the versions of each image: rotations times channel orders."""
        return self.rotations * self.channel_orders

    def part_names(self) -> list[str]:
        return ["backbone", *(f"variant{number}" for number in range(1, self.variants))]

    def training_views(self, transform: Transform) -> list[Augmentation]:
        small = Overlapping(**self.small_crop.model_dump(), earlier_view=KEY_VIEW)
        return [transform, self.large_crop, self.large_crop, *[small] * self.small_crops]

    def passes_per_view(self) -> int:
        return self.variants

    def build(self, task: Task) -> "Head":
        from fscil_tui.methods.savc.head import SavcHead

        return SavcHead(self, task)
