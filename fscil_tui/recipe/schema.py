"""A recipe, and the keys that belong neither to a component nor to a stage of training."""

from typing import Annotated, Literal, Self

from pydantic import (
    Field,
    NonNegativeFloat,
    SerializeAsAny,
    field_validator,
    model_validator,
)

from fscil_tui.backbones import Backbone
from fscil_tui.classifiers import Classifier, ignores_seed
from fscil_tui.classifiers.on_images import ImageClassifier
from fscil_tui.classifiers.text import HOW_TO_GET_TEXT
from fscil_tui.components import BudgetKey, MethodKey, ProtocolKey, Role, RuntimeKey, Settings, When
from fscil_tui.data import DataSource
from fscil_tui.data.benchmark import Benchmark
from fscil_tui.data.source import facts_of
from fscil_tui.methods import Method
from fscil_tui.setting import Setting
from fscil_tui.stages import Train
from fscil_tui.transforms import Augmentation, Transform

REFERENCE = "reference"  # as a checkpoint: the weights of our own full run
MAX_PREVIEWS = 1000

Region = Literal["whole", "centre", "top", "bottom"]
_WITH_TURNS = When("with transform.turns above 1", lambda _, recipe: recipe.transform.turns > 1)
_IN_BASE_TRAINING = When("with base training", lambda _, recipe: recipe.trains)
_WITH_CHANCE = When("where something is trained or drawn at random", lambda _, r: r.uses_seed)


class Features(Settings):
    """What is kept of each image, besides the method's own parts."""

    layers: list[str] = Field(
        default=[], description="Also cache these layers' channel means, each as a part."
    )
    regions: Annotated[list[Region], When.set("layers")] = Field(
        default=["whole"],
        min_length=1,
        max_length=4,
        description="Where those layers are averaged: the whole map, its central quarter, or its "
        "top or bottom half. A layer's regions lie side by side in its part.",
    )
    mirror: bool = Field(
        default=False, description="Average an image's features with its mirror image's."
    )
    join_turns: Annotated[Literal["concatenate", "average"], _WITH_TURNS] = Field(
        default="concatenate",
        description="How the features of an image's rotations are joined.",
    )
    transductive: ProtocolKey[bool] = Field(
        default=False, description="An image's features may depend on the others in its batch."
    )


class Runtime(Settings):
    """How the work is carried out. None of these keys changes the protocol."""

    precision: Literal["auto", "fp32", "bf16", "fp16"] = Field(
        default="auto",
        description="Of the backbone. auto: bf16 where the hardware has it, but fp32 with a "
        "checkpoint. fp16 scales the loss, and is for cards without bf16. Heads and "
        " losses are always fp32.",
    )
    compile: Literal["auto"] | bool = Field(
        default="auto",
        description="Compile the step. auto: on CUDA, for 2 million images or more, where it "
        "repays its start-up.",
    )
    cuda_graph: bool = Field(default=True, description="Capture the step in a CUDA graph.")
    deterministic: bool = Field(default=False, description="On a GPU, use only repeatable kernels.")
    stream: Literal["auto"] | bool = Field(
        default="auto",
        description="Read each batch from disk. auto: if the base images need over 40% of the "
        "device's free memory or leave the step too little, or over 1 GiB on a CPU.",
    )
    report_best_epoch: bool = Field(
        default=False,
        description="Also note the epoch that scores best on the test images. It is never the "
        "headline.",
    )
    previews: int = Field(
        default=4,
        ge=0,
        le=MAX_PREVIEWS,
        description="How often in training to show all sessions' accuracies, from class means of "
        "50 images of each base class. Without data.hold_out, those are test accuracies. It is at "
        "most 1,000, and does not affect training.",
    )
    checkpoint_seconds: NonNegativeFloat = Field(
        default=30.0, description="The time between two checkpoints."
    )


class Recipe(Settings):
    """A whole experiment: its data, network, base training and sessions."""

    description: RuntimeKey[str] = Field(
        default="", description="Free text, which lists of recipes show."
    )
    seed: Annotated[RuntimeKey[int], _WITH_CHANCE] = Field(
        default=0,
        ge=0,
        lt=2**32,
        description="Sets the starting weights, the order of the images, the augmentation and "
        "the sessions' batches.",
    )
    checkpoint: BudgetKey[str | None] = Field(
        default=None,
        min_length=1,
        description="A weight file that replaces base training, or reference for our own run's.",
    )
    data: SerializeAsAny[DataSource] = Field(description="The images and their sessions.")
    transform: Transform = Field(default=Transform(), description="Crops and augmentation.")
    backbone: SerializeAsAny[Backbone] = Field(description="The network.")
    method: MethodKey[SerializeAsAny[Method]] = Field(description="The loss of base training.")
    train: Annotated[Train, _IN_BASE_TRAINING] = Field(
        default=Train(), description="Base training's optimiser and schedule."
    )
    features: MethodKey[Features] = Field(
        default=Features(), description="What is cached of each image."
    )
    incremental: MethodKey[SerializeAsAny[Classifier]] = Field(
        description="How the sessions are learned."
    )
    runtime: RuntimeKey[Runtime] = Field(
        default=Runtime(), description="How the work is carried out."
    )

    @field_validator("description", mode="before")
    @classmethod
    def _blank_is_empty(cls, text: object) -> object:
        return "" if text is None else text

    @property
    def trains(self) -> bool:
        """Whether the recipe has base training."""
        return self.method.trains and not self.checkpoint

    @property
    def trains_on_images(self) -> bool:
        """Whether base training or the sessions see augmented images."""
        return self.trains or isinstance(self.incremental, ImageClassifier)

    @property
    def uses_seed(self) -> bool:
        is_given = bool(self.checkpoint or self.backbone.pretrained) and not self.trains
        return not (is_given and ignores_seed(self.incremental.name))

    def role_of(self, key: str) -> Role:
        """Return a key's role. A component's name and a plug-in's keys may have declared none."""
        usual = Role.PROTOCOL if key.startswith("data.") else Role.METHOD
        return self.declared_role(key) or usual

    def setting(self, benchmark: Benchmark | None = None) -> Setting:
        """Return the part of each result's `Setting` that the data and the features decide."""
        return self.data.setting(benchmark).replace(transductive=self.features.transductive)

    def stages(self) -> list[Train]:
        """Return the stages of base training, in order."""
        return [self.train, *self.method.further_stages()]

    def stage_views(self) -> list[list[Augmentation]]:
        """Return the views that each of `stages` trains on."""
        method, transform = self.method, self.transform
        further = [method.further_views(transform) for _ in method.further_stages()]
        return [method.training_views(transform), *further]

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
        if self.backbone.is_tuned and not self.method.trains:
            raise ValueError(
                f"method.name={self.method.name} trains nothing, so backbone.tuning would do "
                "nothing; choose a method such as method.name=baseline"
            )
        if self.method.needs_tuning and not self.backbone.is_tuned:
            raise ValueError(
                f"method.name={self.method.name} trains a small part of a timm or transformers "
                "ViT; choose it with backbone.tuning.name"
            )
        if self.incremental.needs_text and not self.backbone.has_text:
            raise ValueError(f"incremental.name={self.incremental.name} needs {HOW_TO_GET_TEXT}")
        if len(set(self.part_names())) < len(self.part_names()):
            raise ValueError("features.layers repeats the name of a part")
        if self.incremental.needs_method and (self.transform.turns > 1 or self.features.layers):
            raise ValueError(
                f"incremental.name={self.incremental.name} goes on training the method's head, "
                "which cannot take transform.turns or features.layers; use class_mean"
            )
        self._check_views()
        self._check_second_domain()
        if isinstance(self.incremental, ImageClassifier):
            self._check_sessions_on_images()
        return self

    def _check_second_domain(self) -> None:
        """Refuse a second data set whose images would blur when shrunk to the first one's size."""
        first, second = self.data.facts, facts_of(self.data.sessions_from or "")
        if self.data.sessions_from and first and first.array_side:
            wanted = min(self.transform.size, (second and second.array_side) or self.transform.size)
            if wanted > first.array_side:
                raise ValueError(
                    f"data.sessions_from: its images would shrink to the {first.array_side} "
                    f"pixels of {self.data.name}, below transform.size; take the base classes "
                    "from a data set with larger images"
                )

    def _check_sessions_on_images(self) -> None:
        conflicts = {
            "transform.turns": self.transform.turns > 1,
            "features.layers": self.features.layers,
            "incremental.unlabelled": self.incremental.unlabelled,
            "incremental.parts": self.incremental.parts,
            "runtime.report_best_epoch": self.runtime.report_best_epoch,
        }
        if keys := [key for key, is_set in conflicts.items() if is_set]:
            raise ValueError(
                f"incremental.name={self.incremental.name} trains the backbone in the sessions, "
                f"which cannot take {' or '.join(keys)}"
            )

    def _check_views(self) -> None:
        transform, method, stage_views = self.transform, self.method, self.stage_views()
        sizes = [transform.size, *(view.size for views in stage_views for view in views)]
        if min(sizes) < self.backbone.smallest_image:
            raise ValueError(
                f"{self.backbone.name} needs a transform.size of at least "
                f"{self.backbone.smallest_image}, and no smaller view"
            )
        has_own_views = any(views != [transform] for views in stage_views)
        if transform.mixes and (method.needs_plain_labels or has_own_views):
            raise ValueError(
                f"method.name={method.name} cannot take mixed images; set "
                "transform.mixup.probability=0 and transform.cutmix.probability=0"
            )
        if transform.turns > 1 and method.needs_plain_labels:
            raise ValueError(f"method.name={method.name} needs transform.turns=1")


SECTIONS = set(Recipe.model_fields) - {"description", "seed", "checkpoint"}
