"""APER: tune on the base classes, then join the tuned features with the pre-trained ones."""

from typing import TYPE_CHECKING, ClassVar

from pydantic import Field

from fscil_tui.methods.settings import Method, Task

if TYPE_CHECKING:
    from fscil_tui.methods.head import Head


class Aper(Method):
    """APER (Zhou et al.), which tunes a pre-trained backbone on the base classes, as in PILOT.

    The recipe's `backbone.tuning` says what trains. The learned scale starts at 1.

        loss = CE(scale x cos(f, W), y),   with features f: N x D, and rows W: C x D

    Paper (Revisiting Class-Incremental Learning with Pre-Trained Models):
    https://arxiv.org/abs/2303.07338
    """

    recipes = ("aper", "ranpac")
    needs_tuning: ClassVar[bool] = True

    join_untuned: bool = Field(
        default=True,
        description="Cache the pre-trained features beside the tuned ones, as one vector. RanPAC "
        "trains alike and does without them.",
    )

    def build(self, task: Task) -> "Head":
        from fscil_tui.methods.aper.head import AperHead

        return AperHead(self, task)
