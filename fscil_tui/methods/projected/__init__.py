"""A cosine classifier behind a projector, which absorbs the fit to the base classes."""

from typing import TYPE_CHECKING

from pydantic import Field, PositiveFloat, PositiveInt

from fscil_tui.methods.settings import TEMPERATURE, Method, Task

if TYPE_CHECKING:
    from fscil_tui.methods.head import Head


class Projected(Method):
    """The baseline's loss on the output of a two-layer MLP, which is thrown away after training."""

    hidden_width: PositiveInt = Field(default=1280, description="The projector's hidden layer.")
    embedding_width: PositiveInt = Field(default=512, description="The projector's output.")
    temperature: PositiveFloat = Field(default=16.0, description=TEMPERATURE)

    def build(self, task: Task) -> "Head":
        from fscil_tui.methods.projected.head import ProjectedHead

        return ProjectedHead(self, task)
