from typing import TYPE_CHECKING, Annotated, ClassVar

from pydantic import Field

from fscil_tui.classifiers.on_images import TRAIN, ImageClassifier
from fscil_tui.components import When
from fscil_tui.methods.settings import Task
from fscil_tui.stages import Train
from fscil_tui.transforms import Fraction

if TYPE_CHECKING:
    from fscil_tui.classifiers.on_images.head import SessionHead

_WITH_STEPS = When("to classifiers whose sessions take gradient steps", lambda own, _: own.trains)


class Asp(ImageClassifier):
    """ASP's sessions (ECCV 2024), which move the average prompt towards the shots' mean prompt.

    The update is average = keep x average + (1 - keep) x the shots' mean prompt. Of the C x D
    prototypes, the new classes' are then their means, and the earlier ones stay as they are.

    Paper: https://arxiv.org/abs/2403.09857
    """

    needs_method: ClassVar[str | None] = "asp"
    trains: ClassVar[bool] = False
    uses_seed = False

    train: Annotated[Train, _WITH_STEPS] = Field(
        default=Train(epochs=50, lr=0.01), description=TRAIN
    )
    keep: Fraction = Field(
        default=0.99, description="The share of the average prompt that a session keeps."
    )

    def build_head(self, task: Task) -> "SessionHead":
        from fscil_tui.methods.asp.session_head import AspSessionHead

        return AspSessionHead(task, self.keep)
