"""CLOM: Margin-Based FSCIL with Class-Level Overfitting Mitigation (NeurIPS 2022)."""

from typing import TYPE_CHECKING, Annotated, ClassVar, Self

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt, model_validator

from fscil_tui.components import Settings, When
from fscil_tui.methods.settings import (
    FIXED_SCALE,
    MARGIN_LOSS,
    TEMPERATURE,
    MarginLoss,
    Method,
    Task,
)

if TYPE_CHECKING:
    from fscil_tui.methods.head import Head

_MAPPED = When("with method.relation_mapping", lambda _, recipe: recipe.method.relation_mapping)


class Margin(Settings):
    """A branch's margin, for classes of average similarity and for identical ones (Eq. 7)."""

    average: float = Field(description="The margin between classes of average similarity.")
    upper: Annotated[float, _MAPPED] = Field(
        description="The margin between identical classes (Eq. 7)."
    )


class Clom(Method):
    """CLOM, Class-Level Overfitting Mitigation (Zou et al., NeurIPS 2022).

    The N x D feature f is trained with a negative margin, and its N x projection_width projection
    g(f) with a positive one. With L(z, m) the baseline's loss under C x C margins m, Eq. 8 is

        L(f, negative margins) + positive_weight L(g(f), positive margins)

    Paper: https://papers.nips.cc/paper_files/paper/2022/hash/ae817e85f71ef86d5c9566598e185b89-Abstract-Conference.html
    """

    recipes = ("clom", "best-resnet20")
    published_as: ClassVar[str | None] = "CLOM"

    temperature: Annotated[PositiveFloat, FIXED_SCALE] = Field(
        default=16.0, description=TEMPERATURE
    )
    projection_width: PositiveInt = Field(
        default=256, description="The dimension of g: a linear map, BatchNorm and LeakyReLU(0.1)."
    )
    negative_margin: Margin = Field(
        default=Margin(average=-0.2, upper=-0.5), description="On the backbone's feature f."
    )
    positive_margin: Annotated[Margin, When.set("positive_weight")] = Field(
        default=Margin(average=0.1, upper=0.2), description="On g(f)."
    )
    relation_mapping: bool = Field(
        default=True, description="If false, each branch has the one margin average (Eq. 5)."
    )
    loss: MarginLoss = Field(default="cosine", description=MARGIN_LOSS)
    positive_weight: NonNegativeFloat = Field(
        default=1.0, description="Lambda: the weight of the positive branch's loss."
    )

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
