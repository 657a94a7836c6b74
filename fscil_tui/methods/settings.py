"""The base class of a method's settings, and the task that a method is built for."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, ClassVar, Literal

import numpy as np
from numpy.typing import NDArray

from fscil_tui.components import Component, When
from fscil_tui.stages import Train
from fscil_tui.transforms import Augmentation, Transform

if TYPE_CHECKING:
    from torch import nn

    from fscil_tui.methods.head import Head

MapShape = tuple[int, int, int]
MarginLoss = Literal["cosine", "curricularface", "adacos", "elasticface"]
MARGIN_LOSS = "The plain cosine loss, or an adaptive margin from face recognition (CLOM, Table 11)."
TEMPERATURE = "Multiplies the cosines before the softmax."
FIXED_SCALE = When("with another {}loss than adacos", lambda method, _: method.loss != "adacos")


@dataclass(frozen=True)
class Task:
    """The facts of the benchmark and the backbone that a method knows before training.

    Under `transform.turns`, both counts include the rotated copies of the base classes.
    """

    feature_width: int  # D, the dimension of the backbone's features
    base_classes: int
    classes: int  # base and novel
    class_names: tuple[str, ...] = ()  # of the base classes, by label; the others arrive later
    image_size: int = 0  # transform.size
    measure_map: Callable[[], MapShape | None] = field(
        default=lambda: None, compare=False, repr=False
    )

    @cached_property
    def feature_map(self) -> MapShape | None:
        """The channels, height and width of the backbone's last map, before its global pooling.

        A ViT's map is its grid of patches. The shape is None if the backbone shows no such map.
        """
        return self.measure_map()


class Method(Component):
    """A base-training method's recipe keys. Subclass it, add fields, and write `build`.

    The other functions are optional. They run on the host, outside any CUDA graph.
    """

    published_as: ClassVar[str | None] = None  # its row among the published results
    recipes: ClassVar[tuple[str, ...]] = ()  # its standard ones, if not just the one of its name
    trains: ClassVar[bool] = True
    needs_plain_labels: ClassVar[bool] = False  # refuses mixup, CutMix and transform.turns
    needs_tuning: ClassVar[bool] = False  # refuses a backbone without backbone.tuning

    @abstractmethod
    def build(self, task: Task) -> "Head":
        """Build the head, which holds the layers and the loss on top of the backbone."""

    def adapt_backbone(self, backbone: "nn.Module", task: Task) -> "nn.Module":
        """Return the network to use in the backbone's place, such as a `Vit` with prompts.

        It gives features of the same dimension. Its parameters that need gradients are trained,
        and unlike the head it stays through sessions on images.
        """
        return backbone

    def part_names(self) -> list[str]:
        """Name the parts of the features that `Head.encode` returns, in order."""
        return ["backbone"]

    def training_views(self, transform: Transform) -> list[Augmentation]:
        """Return the augmentation of each of `Batch.views`. Equal ones are drawn independently."""
        return [transform]

    def passes_per_view(self) -> int:
        """Return how many inputs the head makes of each view. Sweeps share out a GPU by this."""
        return 1

    def revision(self, transform: Transform) -> int:
        """Return a version number, to be increased when a fix changes what the same keys train."""
        return 0

    def further_stages(self) -> list[Train]:
        """Return the stages that follow the recipe's `train`. Each gets a fresh optimiser."""
        return []

    def further_views(self, transform: Transform) -> list[Augmentation]:
        """Return what takes the place of `training_views` in the further stages."""
        return self.training_views(transform)

    def draw_for_batch(self, random: np.random.Generator, images: int) -> NDArray[np.float64]:
        """Draw `images` x K random numbers for `Batch.draws`, the same on every device."""
        return np.empty((images, 0))
