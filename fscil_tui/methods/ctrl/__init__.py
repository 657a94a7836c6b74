"""CTRL-FSCIL's first phase: controllable proxy learning."""

from typing import TYPE_CHECKING, ClassVar

from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt

from fscil_tui.methods.settings import Method, Task

if TYPE_CHECKING:
    from fscil_tui.methods.head import Head


class Ctrl(Method):
    published_as: ClassVar[str | None] = "CTRL-FSCIL"

    hidden_width: PositiveInt = 1280
    embedding_width: PositiveInt = 512
    proxies: PositiveInt = 60
    temperature: PositiveFloat = 1.0
    anchoring_weight: NonNegativeFloat = 1.0
    base_novel_weight: NonNegativeFloat = 1.0
    novel_novel_weight: NonNegativeFloat = 1.0
    direct: bool = False
    decay_proxies: bool = False

    def build(self, task: Task) -> "Head":
        from fscil_tui.methods.ctrl.head import CtrlHead

        return CtrlHead(self, task)
