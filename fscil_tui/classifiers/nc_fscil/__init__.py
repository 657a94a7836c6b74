"""NC-FSCIL's sessions: only the neck learns, towards the same fixed frame."""

from typing import ClassVar

from pydantic import Field, PositiveFloat

from fscil_tui.classifiers.adapting import Adapting, Steps
from fscil_tui.classifiers.interface import Learner, TrainedModel


class NcFscil(Adapting):
    needs_method: ClassVar[str | None] = "nc_fscil"

    steps: Steps = Field(default=[50, 75, 100, 120, 140, 160, 200, 200])
    lr: PositiveFloat = 0.25
    mixup_probability: float = Field(default=0.75, ge=0, le=1)
    mixup_alpha: PositiveFloat = 0.5
    repeat_novel_means: bool = False

    def build(self, model: TrainedModel) -> Learner:
        from fscil_tui.classifiers.nc_fscil.learner import NcFscilLearner

        return NcFscilLearner(self, model)
