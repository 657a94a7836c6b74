"""NC-FSCIL: features aligned to a fixed simplex ETF (Yang et al., ICLR 2023)."""

from typing import TYPE_CHECKING, ClassVar

from pydantic import Field, PositiveInt

from fscil_tui.methods.settings import Method, Task
from fscil_tui.transforms import Transform

if TYPE_CHECKING:
    from fscil_tui.methods.head import Head


class NcFscil(Method):
    """NC-FSCIL (Yang et al., ICLR 2023), which aligns features to a fixed classifier.

    A neck maps features towards their class's vector of a simplex equiangular tight frame (ETF)
    over all classes, by the dot-regression loss L = 5 (cos - 1)^2. Under mixup or CutMix the loss
    is (1 + share) L(label) + (1 - share) L(other label), as in the authors' code. The ETF is
    C x embedding_width.

    Paper: https://arxiv.org/abs/2302.03004
    """

    published_as: ClassVar[str | None] = "NC-FSCIL"

    embedding_width: PositiveInt = Field(
        default=512, description="The dimension of the ETF: at least the number of classes."
    )

    def revision(self, transform: Transform) -> int:
        """Return revision 1 of the method if the transform mixes images, and 0 otherwise."""
        return int(transform.mixes)  # revision 0 has half the authors' loss on mixed batches

    def build(self, task: Task) -> "Head":
        from fscil_tui.methods.nc_fscil.head import NcFscilHead

        return NcFscilHead(task, self.embedding_width)
