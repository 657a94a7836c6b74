"""The recipe keys of the three ResNets."""

from pathlib import PurePath
from typing import TYPE_CHECKING, Annotated, ClassVar, Self

from pydantic import Field

from fscil_tui.backbones.hub import Timm
from fscil_tui.backbones.interface import Backbone
from fscil_tui.components import IN_TRAINING, BudgetKey, MethodKey
from fscil_tui.memory import require_memory

if TYPE_CHECKING:
    from torch import nn

WEIGHT_FILE_ENDINGS = (".pth", ".pt", ".bin", ".safetensors", ".tar", ".ckpt")

Channels = Annotated[int, Field(gt=0, le=100_000)]

LastRelu = Annotated[
    bool | None,
    Field(
        description="Whether the last block ends in a ReLU. With null it does, and someone else's "
        "checkpoint is checked for that."
    ),
]


class ResNet20(Backbone):
    """ResNet-20: three stages of three residual blocks, with 16, 32 and 64 channels."""

    last_relu: MethodKey[LastRelu] = None

    @property
    def title(self) -> str:
        return "ResNet-20"

    @property
    def pretrained(self) -> bool:
        return False

    def build(self) -> tuple["nn.Module", int]:
        from fscil_tui.backbones.resnets import resnet20, set_last_relu

        widths = (16, 32, 64)
        network = resnet20(widths)
        if self.last_relu is False:
            set_last_relu(network, present=False)
        return network, widths[-1]


class ResNet12(Backbone):
    """ResNet-12: four residual blocks of three convolutions, each ending in max-pooling."""

    smallest_image: ClassVar[int] = 16

    widths: MethodKey[list[Channels]] = Field(
        default=[64, 160, 320, 640],
        min_length=4,
        max_length=4,
        description="The channels of the four blocks. The last is the features' dimension.",
    )

    @property
    def title(self) -> str:
        standard = self.widths == ResNet12.model_fields["widths"].default
        return "ResNet-12" if standard else f"ResNet-12 (width {self.widths[-1]})"

    @property
    def pretrained(self) -> bool:
        return False

    def build(self) -> tuple["nn.Module", int]:
        from fscil_tui.backbones.resnets import resnet12

        blocks = zip([3, *self.widths[:-1]], self.widths, strict=True)
        # Three 3x3 convolutions and a 1x1 shortcut. Each weight has a gradient and a momentum.
        weights = sum(10 * before * after + 18 * after**2 for before, after in blocks)
        needed = 3 * 4 * weights
        require_memory(needed, f"backbone.widths={self.widths}", "Give smaller backbone.widths")
        return resnet12(self.widths), self.widths[-1]


class ResNet18(Backbone):
    """torchvision's ResNet-18, with its 7x7 stem and max-pooling at every image size."""

    weights: BudgetKey[str | None] = Field(
        default=None,
        description="The starting weights: null (from scratch), imagenet, a timm name such as "
        "timm/resnet18.a1_in1k, or a weight file.",
    )
    frozen_stages: Annotated[MethodKey[int], IN_TRAINING] = Field(
        default=0,
        ge=0,
        le=4,
        description="Freeze the stem and the first so many stages, with their BatchNorm "
        "statistics; 0 trains everything.",
    )

    last_relu: MethodKey[LastRelu] = None

    @classmethod
    def is_path(cls, key: str, value: str) -> bool:
        return key == "weights" and value.lower().endswith(WEIGHT_FILE_ENDINGS)

    @property
    def pretrained(self) -> bool:
        return self.weights is not None

    @property
    def title(self) -> str:
        if self.weights is None:
            return "ResNet-18"
        if self.weights == "imagenet":
            return "ResNet-18 (ImageNet pre-trained)"
        return f"ResNet-18 ({PurePath(self.weights).name})"

    def resolved_weights(self) -> str | None:
        if self.weights is None or self.weights == "imagenet":
            return None
        if PurePath(self.weights).is_absolute():
            return None
        return Timm(name="timm", weights=self.weights).resolved_weights()

    def for_inference(self, resolved_weights: str | None) -> Self:
        return self.model_copy(update={"weights": resolved_weights or self.weights})

    def without_starting_weights(self) -> Self:
        return self.model_copy(update={"weights": None})

    def build(self) -> tuple["nn.Module", int]:
        from fscil_tui.backbones import resnet18
        from fscil_tui.backbones.resnets import set_last_relu

        network = resnet18.ResNet18(self.weights, self.frozen_stages)
        if self.last_relu is False:
            set_last_relu(network, present=False)
        return network, 512
