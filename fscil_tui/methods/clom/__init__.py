"""CLOM: Margin-Based FSCIL with Class-Level Overfitting Mitigation (NeurIPS 2022)."""

from typing import TYPE_CHECKING, ClassVar, Self

from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt, model_validator

from fscil_tui.components import Settings
from fscil_tui.methods.settings import MarginLoss, Method, Task

if TYPE_CHECKING:
    from fscil_tui.methods.head import Head


class Margin(Settings):
    average: float
    upper: float


class Clom(Method):
    published_as: ClassVar[str | None] = "CLOM"

    temperature: PositiveFloat = 16.0
    projection_width: PositiveInt = 256
    negative_margin: Margin = Margin(average=-0.2, upper=-0.5)
    positive_margin: Margin = Margin(average=0.1, upper=0.2)
    relation_mapping: bool = True
    loss: MarginLoss = "cosine"
    positive_weight: NonNegativeFloat = 1.0

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.loss != "cosine" and self.relation_mapping:
            raise ValueError(
                f"{self.loss} replaces the relation mapping; set relation_mapping=false"
            )
        return self

    def part_names(self) -> list[str]:
        return ["negative", "positive"]

    def build(self, task: Task) -> "Head":
        from fscil_tui.methods.clom.head import ClomHead

        return ClomHead(self, task)
