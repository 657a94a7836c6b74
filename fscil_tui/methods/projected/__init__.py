"""A cosine classifier behind a projector, which takes the fit to the base classes on itself."""

from typing import TYPE_CHECKING

from pydantic import PositiveFloat, PositiveInt

from fscil_tui.methods.settings import Method, Task

if TYPE_CHECKING:
    from fscil_tui.methods.head import Head


class Projected(Method):
    hidden_width: PositiveInt = 1280
    embedding_width: PositiveInt = 512
    temperature: PositiveFloat = 16.0

    def build(self, task: Task) -> "Head":
        from fscil_tui.methods.projected.head import ProjectedHead

        return ProjectedHead(self, task)
