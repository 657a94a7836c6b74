"""The recipe keys of the three ResNets."""

from pathlib import PurePath
from typing import TYPE_CHECKING, ClassVar, Self

from pydantic import Field, PositiveInt

from fscil_tui.backbones.interface import Backbone, Colour

if TYPE_CHECKING:
    from torch import nn

__all__ = ["Backbone", "Colour", "ResNet12", "ResNet18", "ResNet20"]

WEIGHT_FILE_ENDINGS = (".pth", ".pt", ".bin", ".safetensors", ".tar", ".ckpt")


class ResNet20(Backbone):
    @property
    def title(self) -> str:
        return "ResNet-20"

    def build(self) -> tuple["nn.Module", int]:
        from fscil_tui.backbones.resnets import resnet20

        widths = (16, 32, 64)
        return resnet20(widths), widths[-1]


class ResNet12(Backbone):
    smallest_image: ClassVar[int] = 16

    widths: list[PositiveInt] = Field(default=[64, 160, 320, 640], min_length=4, max_length=4)

    @property
    def title(self) -> str:
        standard = self.widths == ResNet12.model_fields["widths"].default
        return "ResNet-12" if standard else f"ResNet-12 (width {self.widths[-1]})"

    def build(self) -> tuple["nn.Module", int]:
        from fscil_tui.backbones.resnets import resnet12

        return resnet12(self.widths), self.widths[-1]


class ResNet18(Backbone):
    weights: str | None = None
    frozen_stages: int = Field(default=0, ge=0, le=4)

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
        start = (
            "ImageNet pre-trained" if self.weights == "imagenet" else PurePath(self.weights).name
        )
        return f"ResNet-18 ({start})"

    def without_starting_weights(self) -> Self:
        return self.model_copy(update={"weights": None})

    def build(self) -> tuple["nn.Module", int]:
        from fscil_tui.backbones import resnet18

        return resnet18.ResNet18(self.weights, self.frozen_stages), 512
