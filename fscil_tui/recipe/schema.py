"""Every recipe key that does not belong to a named component."""

from typing import Annotated, Any, Literal, Self

from pydantic import (
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    SerializeAsAny,
    model_validator,
)

from fscil_tui.backbones import BACKBONES, Backbone
from fscil_tui.classifiers import CLASSIFIERS, Classifier
from fscil_tui.components import Registry, Settings
from fscil_tui.data import DATA_SOURCES, DataSource
from fscil_tui.methods import METHODS, Method

Fraction = Annotated[float, Field(ge=0, le=1)]

REFERENCE = "reference"  # as a checkpoint: the weights of our own full run


class Mixing(Settings):
    """Mixup or CutMix: applied to a batch with `probability`, at a Beta(alpha, alpha) ratio."""

    probability: Fraction = 0.0
    alpha: PositiveFloat = 1.0


class Transform(Settings):
    size: int = Field(default=32, ge=8, le=1024)
    crop: Literal["none", "pad", "resized"] = "none"
    pad: NonNegativeInt = 4
    min_area: float = Field(default=0.08, gt=0, le=1)
    interpolation: Literal["bilinear", "bicubic"] = "bilinear"
    flip: bool = False
    jitter: Fraction = 0.0
    turns: PositiveInt = 1
    mixup: Mixing = Mixing(alpha=0.8)
    cutmix: Mixing = Mixing()
    test_resize: PositiveInt | None = None
    test_keep_aspect: bool = True

    @property
    def mixes(self) -> bool:
        return self.mixup.probability + self.cutmix.probability > 0

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.mixup.probability + self.cutmix.probability > 1:
            raise ValueError("mixup.probability and cutmix.probability must add up to at most 1")
        if self.turns not in (1, 2, 4):
            raise ValueError("turns must be 1, 2 (half turns) or 4 (quarter turns)")
        if self.test_resize is not None and self.test_resize < self.size:
            raise ValueError(f"test_resize must be at least size ({self.size}), or null")
        return self


class Train(Settings):
    epochs: PositiveInt = 100
    batch_size: int = Field(default=128, ge=2)
    lr: PositiveFloat = 0.1
    muon_lr: PositiveFloat | None = None
    backbone_lr_factor: NonNegativeFloat = 1.0
    momentum: float = Field(default=0.9, gt=0, lt=1)
    nesterov: bool = True
    weight_decay: NonNegativeFloat = 5e-4
    schedule: Literal["milestones", "cosine"] = "cosine"
    milestones: list[Fraction] = Field(default=[0.6, 0.7])
    decay: Fraction = 0.1
    final_lr_fraction: Fraction = 0.0
    warmup_steps: NonNegativeInt = 0


class Features(Settings):
    """What is kept of each image, besides the method's own parts."""

    layers: list[str] = Field(default=[])
    mirror: bool = False
    join_turns: Literal["concatenate", "average"] = "concatenate"


class Runtime(Settings):
    """How the work is carried out. None of these keys changes the protocol."""

    precision: Literal["auto", "fp32", "bf16"] = "auto"
    compile: Literal["auto"] | bool = "auto"
    cuda_graph: bool = True
    deterministic: bool = False
    stream: Literal["auto"] | bool = "auto"
    report_best_epoch: bool = False
    previews: NonNegativeInt = 4
    checkpoint_seconds: NonNegativeFloat = 30.0


class Recipe(Settings):
    description: str = ""
    seed: int = Field(default=0, ge=0, lt=2**32)
    checkpoint: str | None = Field(default=None, min_length=1)
    data: SerializeAsAny[DataSource]
    transform: Transform = Transform()
    backbone: SerializeAsAny[Backbone]
    method: SerializeAsAny[Method]
    train: Train = Train()
    features: Features = Features()
    incremental: SerializeAsAny[Classifier]
    runtime: Runtime = Runtime()

    def part_names(self) -> list[str]:
        return [*self.method.part_names(), *self.features.layers]

    @model_validator(mode="after")
    def _check(self) -> Self:
        self.incremental.check_method(self.method.name, self.part_names())
        if self.checkpoint and not self.method.trains:
            raise ValueError(
                f"a checkpoint replaces base training, and method.name={self.method.name} has "
                "none; give the weights as backbone.weights"
            )
        if len(set(self.part_names())) < len(self.part_names()):
            raise ValueError("features.layers repeats the name of a part")
        if self.incremental.needs_method and (self.transform.turns > 1 or self.features.layers):
            raise ValueError(
                f"incremental.name={self.incremental.name} goes on training the method's head, "
                "which cannot take transform.turns or features.layers; use class_mean"
            )
        if self.transform.size < self.backbone.smallest_image:
            raise ValueError(
                f"{self.backbone.name} needs a transform.size of at least "
                f"{self.backbone.smallest_image}"
            )
        return self


SECTIONS = set(Recipe.model_fields) - {"description", "seed", "checkpoint"}
REGISTRIES: dict[str, Registry[Any]] = {
    "data": DATA_SOURCES,
    "backbone": BACKBONES,
    "method": METHODS,
    "incremental": CLASSIFIERS,
}
