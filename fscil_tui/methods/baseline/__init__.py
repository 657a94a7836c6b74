"""The cosine classifier with an optional margin (CLOM, Eq. 2)."""

from typing import TYPE_CHECKING

from pydantic import PositiveFloat

from fscil_tui.methods.settings import MarginLoss, Method, Task

if TYPE_CHECKING:
    from fscil_tui.methods.head import Head


class Baseline(Method):
    temperature: PositiveFloat = 16.0
    margin: float = 0.0
    loss: MarginLoss = "cosine"

    def build(self, task: Task) -> "Head":
        from fscil_tui.methods.baseline.head import BaselineHead

        return BaselineHead(self, task)
