from typing import TYPE_CHECKING, ClassVar

from pydantic import Field, NonNegativeFloat

from fscil_tui.classifiers.on_images import TRAIN, ImageClassifier
from fscil_tui.methods.sec_prompt import CLUSTERING
from fscil_tui.methods.settings import Task
from fscil_tui.stages import Train

if TYPE_CHECKING:
    from fscil_tui.classifiers.on_images.head import SessionHead


class SecPrompt(ImageClassifier):
    """SEC-Prompt's sessions (CVPR 2025), which train new discriminative prompt components.

    The loss of base training also trains the scale, and the new classes' rows, which start and end
    as the class means. With rows W: C x D, score_c(x) = scale cos(x, W_c).

    Paper: https://openaccess.thecvf.com/content/CVPR2025/papers/Liu_SEC-PromptSEmantic_Complementary_Prompting_for_Few-Shot_Class-Incremental_Learning_CVPR_2025_paper.pdf
    """

    needs_method: ClassVar[str | None] = "sec_prompt"

    train: Train = Field(
        default=Train(epochs=10, batch_size=16, lr=0.001, nesterov=False, weight_decay=0.005),
        description=TRAIN,
    )
    copies: int = Field(
        default=2, ge=0, le=16, description="Further copies of each image, with other ND prompts."
    )
    noise: NonNegativeFloat = Field(
        default=0.5, description="The standard deviation added to the copies' ND similarities."
    )
    clustering_weight: NonNegativeFloat = Field(default=0.5, description=CLUSTERING)

    def build_head(self, task: Task) -> "SessionHead":
        from fscil_tui.methods.sec_prompt.session_head import SecPromptSessionHead

        return SecPromptSessionHead(self, task)
