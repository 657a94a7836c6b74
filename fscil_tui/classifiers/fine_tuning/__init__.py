"""The classic points of reference: plain fine-tuning, iCaRL and joint training."""

from typing import TYPE_CHECKING, Literal

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt

from fscil_tui.classifiers.on_images import EXEMPLARS, TRAIN, ImageClassifier
from fscil_tui.methods.settings import TEMPERATURE, Task
from fscil_tui.stages import Train

if TYPE_CHECKING:
    from fscil_tui.classifiers.on_images.head import SessionHead


class Finetune(ImageClassifier):
    """Plain fine-tuning of the backbone and a cosine classifier, by cross-entropy on the shots.

    Each class's row starts as its mean feature. This is the lower bound: it forgets.
    """

    temperature: PositiveFloat = Field(default=16.0, description=TEMPERATURE)

    def build_head(self, task: Task) -> "SessionHead":
        from fscil_tui.classifiers.fine_tuning.heads import FinetuneHead

        return FinetuneHead(task, self.temperature)


class Icarl(Finetune):
    """iCaRL (Rebuffi et al., CVPR 2017): fine-tuning with herded exemplars and distillation.

    The paper's sigmoids are softmaxes here, on cosines. It scores by the C x D means of exemplars:

        score_c(x) = cos(x, the mean of class c's exemplars)

    Paper: https://arxiv.org/abs/1611.07725
    """

    train: Train = Field(default=Train(epochs=10, lr=0.01), description=TRAIN)
    exemplars: PositiveInt = Field(default=20, description=EXEMPLARS)
    distillation_weight: NonNegativeFloat = Field(
        default=1.0, description="Of the KL divergence from the last session's model."
    )
    softening: PositiveFloat = Field(default=2.0, description="Divides the logits for that.")

    def build_head(self, task: Task) -> "SessionHead":
        from fscil_tui.classifiers.fine_tuning.heads import IcarlHead

        return IcarlHead(task, self.temperature, self.distillation_weight, self.softening)


class Joint(Finetune):
    """Joint training on every image shown so far, with scoring by the nearest class mean.

    This is the upper bound on what replay can give; novel classes still have only their shots.
    """

    train: Train = Field(default=Train(epochs=5, lr=0.01), description=TRAIN)
    exemplars: Literal["all"] = Field(default="all", description=EXEMPLARS)

    def build_head(self, task: Task) -> "SessionHead":
        from fscil_tui.classifiers.fine_tuning.heads import NearestMeanHead

        return NearestMeanHead(task, self.temperature)
