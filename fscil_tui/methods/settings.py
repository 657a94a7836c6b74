"""What every method offers to a recipe."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar, Literal

from fscil_tui.components import Component

if TYPE_CHECKING:
    from fscil_tui.methods.head import Head

MarginLoss = Literal["cosine", "curricularface", "adacos", "elasticface"]


@dataclass(frozen=True)
class Task:
    """All that a method knows of the benchmark before training."""

    feature_width: int
    base_classes: int
    classes: int


class Method(Component):
    published_as: ClassVar[str | None] = None  # its row among the published results
    trains: ClassVar[bool] = True

    def part_names(self) -> list[str]:
        """The names of the parts that `Head.parts` returns, in order."""
        return ["backbone"]

    @abstractmethod
    def build(self, task: Task) -> "Head":
        """The layers and the loss on top of the backbone."""
