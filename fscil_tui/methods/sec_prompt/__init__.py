"""SEC-Prompt: two pools of prompts, which the class token queries in each block."""

from typing import TYPE_CHECKING, ClassVar

from pydantic import Field, NonNegativeFloat, NonNegativeInt

from fscil_tui.methods.settings import Method, Task

if TYPE_CHECKING:
    from torch import nn

    from fscil_tui.methods.head import Head

CLUSTERING = "Of the loss that draws a class's discriminative prompts together."


class SecPrompt(Method):
    """SEC-Prompt (CVPR 2025), as in its authors' code, yeyeyeye33/SEC-Prompt.

    A pool's component has a key K, a mask A and some tokens. With a block's incoming class token
    q, its similarity is s = cos(q x A, K). The discriminative (D) prompt sums the tokens with the
    weights softmax(s), and the non-discriminative (ND) one with ReLU(-s). The loss is

        CE + clustering_weight x mean over D blocks of (1 / N) sum (1 - cos(D_i, D_j))

    over a batch's ordered pairs of images that share a class. Each D_i is tokens x D, flattened.

    Paper: https://openaccess.thecvf.com/content/CVPR2025/papers/Liu_SEC-PromptSEmantic_Complementary_Prompting_for_Few-Shot_Class-Incremental_Learning_CVPR_2025_paper.pdf
    """

    published_as: ClassVar[str | None] = "SEC-Prompt"
    needs_plain_labels: ClassVar[bool] = True

    tokens: int = Field(default=3, ge=1, le=64, description="The tokens of a component.")
    components_per_class: float = Field(
        default=0.5, gt=0, le=1, description="A session adds so many components for each class."
    )
    spare_components: int | None = Field(
        default=None,
        ge=0,
        le=10_000,
        description="D components kept for later sessions; null keeps one for each novel class.",
    )
    d_blocks: list[NonNegativeInt] = Field(
        default=[1, 2, 3, 4, 5, 6, 7, 8], min_length=1, description="Blocks with a D pool."
    )
    nd_blocks: list[NonNegativeInt] = Field(
        default=[1, 2, 3, 4, 5], min_length=1, description="Blocks with an ND pool."
    )
    clustering_weight: NonNegativeFloat = Field(default=0.5, description=CLUSTERING)

    def adapt_backbone(self, backbone: "nn.Module", task: Task) -> "nn.Module":
        from fscil_tui.methods.sec_prompt.head import SecPromptVit

        return SecPromptVit(backbone, self, task)

    def build(self, task: Task) -> "Head":
        from fscil_tui.methods.sec_prompt.head import SecPromptHead

        return SecPromptHead(self, task)
