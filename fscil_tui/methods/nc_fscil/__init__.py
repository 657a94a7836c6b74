"""NC-FSCIL: features aligned to a fixed simplex frame (Yang et al., ICLR 2023)."""

from typing import TYPE_CHECKING, ClassVar

from pydantic import PositiveInt

from fscil_tui.methods.settings import Method, Task

if TYPE_CHECKING:
    from fscil_tui.methods.head import Head


class NcFscil(Method):
    published_as: ClassVar[str | None] = "NC-FSCIL"

    embedding_width: PositiveInt = 512

    def build(self, task: Task) -> "Head":
        from fscil_tui.methods.nc_fscil.head import NcFscilHead

        return NcFscilHead(task, self.embedding_width)
