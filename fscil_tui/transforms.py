"""The recipe keys that say how images are cropped and augmented."""

from typing import Annotated, Literal, Self, TypeVar

from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt, model_validator

from fscil_tui.components import IN_TRAINING, BudgetKey, MethodKey, Role, Settings, When

Fraction = Annotated[float, Field(ge=0, le=1)]
T = TypeVar("T")
AugmentationKey = Annotated[T, Role.METHOD, IN_TRAINING]
_PADDED = When.equal("crop", "pad", "pad_or_resized")
_RESIZED = When.equal("crop", "resized", "pad_or_resized")


class Augmentation(Settings):
    """How one view of a training image is made. Every choice is drawn for each image anew.

    The order is: crop, flip, colour jitter, greyscale, AutoAugment, Cutout.
    """

    size: BudgetKey[int] = Field(
        default=32, ge=8, le=1024, description="The network's input, in pixels."
    )
    crop: AugmentationKey[Literal["none", "pad", "resized", "pad_or_resized"]] = Field(
        default="none",
        description="pad: zero-pad and crop at random. resized: a random resized crop. "
        "pad_or_resized: either, half of the time. none: the test transform.",
    )
    pad: Annotated[AugmentationKey[NonNegativeInt], _PADDED] = Field(
        default=4, le=1024, description="The padding, in pixels."
    )
    min_area: Annotated[AugmentationKey[float], _RESIZED] = Field(
        default=0.08, gt=0, le=1, description="The smallest share of the image in a resized crop."
    )
    max_area: Annotated[AugmentationKey[float], _RESIZED] = Field(
        default=1.0, gt=0, le=1, description="The largest share of the image in a resized crop."
    )
    square_crop: Annotated[AugmentationKey[bool], _RESIZED] = Field(
        default=False, description="Resized crops are square, instead of from 3:4 to 4:3."
    )
    interpolation: MethodKey[Literal["bilinear", "bicubic"]] = Field(
        default="bilinear", description="For resizing. Both are antialiased, like Pillow's."
    )
    flip: AugmentationKey[bool] = Field(default=False, description="Mirror half of the images.")
    jitter: AugmentationKey[Fraction] = Field(
        default=0.0, description="The strength of brightness, contrast and saturation changes."
    )
    hue: AugmentationKey[float] = Field(
        default=0.0, ge=0, le=0.5, description="The largest hue shift, as a share of the circle."
    )
    jitter_probability: Annotated[AugmentationKey[Fraction], When.set("jitter", "hue")] = Field(
        default=1.0, description="The share of images that get jitter and hue changes."
    )
    greyscale: AugmentationKey[Fraction] = Field(
        default=0.0, description="The share of images that turn grey."
    )
    autoaugment: AugmentationKey[Literal["cifar10", "imagenet"] | None] = Field(
        default=None, description="An AutoAugment policy, as torchvision has it."
    )
    autoaugment_probability: Annotated[AugmentationKey[Fraction], When.set("autoaugment")] = Field(
        default=1.0, description="The share of images that go through AutoAugment."
    )
    cutout: AugmentationKey[NonNegativeInt] = Field(
        default=0, le=2048, description="The side of a square that is blacked out, in pixels."
    )

    @model_validator(mode="after")
    def _check_areas(self) -> Self:
        if self.min_area > self.max_area:
            raise ValueError(f"min_area must be at most max_area ({self.max_area})")
        return self


class Overlapping(Augmentation):
    """A view whose resized crop has at least a tenth of its area inside an earlier view's."""

    earlier_view: NonNegativeInt


class Mixing(Settings):
    """Mixup (Zhang et al., 2018) or CutMix (Yun et al., 2019). Both draw once for a batch."""

    probability: Fraction = Field(default=0.0, description="The share of batches that are mixed.")
    alpha: Annotated[PositiveFloat, When.set("probability")] = Field(
        default=1.0, description="The mixing ratio is drawn from Beta(alpha, alpha)."
    )


class Transform(Augmentation):
    """A recipe's `transform`: the usual view, what changes its label, and the test transform."""

    turns: MethodKey[PositiveInt] = Field(
        default=1,
        description="2 or 4: rotate each image by a random multiple of 180 or 90 degrees, and "
        "make each rotation of a class a class of its own.",
    )
    mixup: AugmentationKey[Mixing] = Field(
        default=Mixing(alpha=0.8), description="Blend pairs of images."
    )
    cutmix: AugmentationKey[Mixing] = Field(
        default=Mixing(), description="Paste a patch of another image."
    )
    test_resize: MethodKey[PositiveInt | None] = Field(
        default=None,
        description="At test time, resize the short side to this (or to size), then crop the "
        "centre.",
    )
    test_keep_aspect: MethodKey[bool] = Field(
        default=True, description="If false, resize both sides to test_resize."
    )
    mean: MethodKey[Annotated[list[float], Field(min_length=3, max_length=3)] | None] = Field(
        default=None,
        description="What is subtracted from red, green and blue, for pixels from 0 to 1. null "
        "takes the backbone's, or else the data set's.",
    )
    std: MethodKey[Annotated[list[PositiveFloat], Field(min_length=3, max_length=3)] | None] = (
        Field(default=None, description="What the three are then divided by. null is as for mean.")
    )

    @property
    def mixes(self) -> bool:
        """Tell whether mixup or CutMix is on."""
        return self.mixup.probability + self.cutmix.probability > 0

    def unaugmented(self) -> "Transform":
        """Return the transform that trains on images as they are tested."""
        kept = {"size", "interpolation", "test_resize", "test_keep_aspect", "mean", "std"}
        return Transform(**self.model_dump(include=kept))

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.mixup.probability + self.cutmix.probability > 1:
            raise ValueError("mixup.probability and cutmix.probability must add up to at most 1")
        if self.turns not in (1, 2, 4):
            raise ValueError("turns must be 1, 2 (by 180 degrees) or 4 (by 90 degrees)")
        if self.test_resize is not None and self.test_resize < self.size:
            raise ValueError(f"test_resize must be at least size ({self.size}), or null")
        return self
