"""ASP: prompts that all images share, and prompts that an encoder makes for each image."""

from typing import TYPE_CHECKING, ClassVar

from pydantic import Field, NonNegativeFloat

from fscil_tui.methods.settings import Method, Task
from fscil_tui.transforms import Fraction

if TYPE_CHECKING:
    from torch import nn

    from fscil_tui.methods.head import Head


class Asp(Method):
    """ASP (ECCV 2024), as in its authors' code, DawnLIU35/FSCIL-ASP.

    Each block gets `tokens` learned prompts, and as many of the form

        average_share x average + (1 - average_share) x p,   p = mu + std x noise: N x tokens x D

    where an encoder gives mu and std from the pre-trained ViT's feature. The loss is

        CE + anchor_weight x (1 - cos(feature, anchor's)) + kl_weight x KL(N(mu, std²) || N(0, 1))

    A class's anchor is the image nearest to its mean. Anchors and the average are renewed before
    each epoch.

    Paper: https://arxiv.org/abs/2403.09857
    """

    published_as: ClassVar[str | None] = "ASP"
    needs_plain_labels: ClassVar[bool] = True

    tokens: int = Field(default=3, ge=1, le=64, description="Prompts of each kind in a block.")
    hidden_width: int = Field(
        default=256, ge=1, le=4096, description="The hidden dimension of the prompt encoder."
    )
    average_share: Fraction = Field(
        default=0.8, description="How much of an image's own prompts is the average prompt."
    )
    anchor_weight: NonNegativeFloat = Field(default=0.1, description="Of the anchor loss.")
    kl_weight: NonNegativeFloat = Field(default=0.001, description="Of the KL divergence.")

    def adapt_backbone(self, backbone: "nn.Module", task: Task) -> "nn.Module":
        from fscil_tui.methods.asp.head import AspVit

        return AspVit(backbone, self, task)

    def build(self, task: Task) -> "Head":
        from fscil_tui.methods.asp.head import AspHead

        return AspHead(self, task)

    def passes_per_view(self) -> int:
        return 2
