from typing import ClassVar

from fscil_tui.classifiers.interface import Classifier, Learner, TrainedModel


class Cec(Classifier):
    """CEC's classifier (Zhang et al., CVPR 2021), which adapts the prototypes to each image.

    The trained attention layer updates the set of all prototypes and that one image:

        score_c(x) = cos(q, P_c),   where [P; q] = attention([prototypes; x]): (C + 1) x D

    Paper: https://arxiv.org/abs/2104.03047
    """

    uses_seed = False

    needs_method: ClassVar[str | None] = "cec"

    def build(self, model: TrainedModel) -> Learner:
        from fscil_tui.methods.cec.learner import CecLearner

        return CecLearner(model)
