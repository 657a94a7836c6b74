from typing import Annotated, ClassVar

from pydantic import Field, PositiveFloat

from fscil_tui.classifiers.adapting import LEARNING_RATE, STEPS, Adapting, Steps
from fscil_tui.classifiers.interface import Learner, TrainedModel
from fscil_tui.components import When


class NcFscil(Adapting):
    """NC-FSCIL's sessions (ICLR 2023), as in its authors' code, NeuralCollapseApplications/FSCIL.

    The target t_c (of t: C x E) is class c's vertex of a fixed simplex equiangular tight frame. A
    session trains the neck g on x: N x D by dot regression, with the weights gamma of `balance`:

        loss = 5 sum_n gamma_n (cos(g(x_n), t_{y_n}) - 1)^2,   score_c(x) = cos(g(x), t_c)

    Paper: https://arxiv.org/abs/2302.03004
    """

    needs_method: ClassVar[str | None] = "nc_fscil"

    steps: Steps = Field(default=[50, 75, 100, 120, 140, 160, 200, 200], description=STEPS)
    lr: PositiveFloat = Field(default=0.25, description=LEARNING_RATE)
    mixup_probability: float = Field(
        default=0.75, ge=0, le=1, description="The chance that a step mixes pairs of embeddings."
    )
    mixup_alpha: Annotated[PositiveFloat | None, When.set("mixup_probability")] = Field(
        default=None,
        description="If set, the mixing ratio is drawn from Beta(alpha, alpha). The authors' code "
        "always mixes half and half.",
    )

    def too_many_classes(self, most: int, wanted: int) -> str:
        return (
            f"{super().too_many_classes(most, wanted)}: its simplex ETF has one vertex for each "
            "class of the data set that it was trained on"
        )

    def build(self, model: TrainedModel) -> Learner:
        from fscil_tui.methods.nc_fscil.learner import NcFscilLearner

        return NcFscilLearner(self, model)
