"""CTRL-FSCIL's first phase: controllable proxy learning."""

from typing import TYPE_CHECKING, ClassVar

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt

from fscil_tui.methods.settings import TEMPERATURE, Method, Task

if TYPE_CHECKING:
    from fscil_tui.methods.head import Head


class Ctrl(Method):
    """CTRL-FSCIL's base training (Controllable Relation Disentanglement for FSCIL).

    A controller feeds a cosine classifier (Eq. 2 to 4), whose rows are anchored to orthogonal
    proxies (Eq. 5). Further proxies are spread out for the classes to come (Eq. 6). With embeddings
    e: N x E, rows W and anchors A: C x E, and proxies B: proxies x E:

        CE(temperature cos(e, W), y) + sum_c |W_c - A_c| + sum cos(A, B) + sum_i!=j cos(B_i, B_j)

    Paper: https://arxiv.org/abs/2403.11070
    """

    published_as: ClassVar[str | None] = "CTRL-FSCIL"

    hidden_width: PositiveInt = Field(default=1280, description="The controller's hidden layer.")
    embedding_width: PositiveInt = Field(default=512, description="The controller's output.")
    proxies: PositiveInt = Field(default=60, description="At least one for each novel class.")
    temperature: PositiveFloat = Field(default=1.0, description=TEMPERATURE)
    start_at_anchors: bool = Field(
        default=False, description="The classifier's rows start at their anchors, not at random."
    )
    anchoring_weight: NonNegativeFloat = Field(default=1.0, description="Of Eq. 5.")
    base_novel_weight: NonNegativeFloat = Field(default=1.0, description="Of Eq. 6's first term.")
    novel_novel_weight: NonNegativeFloat = Field(default=1.0, description="Of its second term.")
    direct: bool = Field(
        default=False, description="Eq. 6 uses the classifier's rows, not the anchors (Fig. 5)."
    )
    decay_proxies: bool = Field(default=False, description="Apply weight decay to the proxies.")

    def build(self, task: Task) -> "Head":
        from fscil_tui.methods.ctrl.head import CtrlHead

        return CtrlHead(self, task)
