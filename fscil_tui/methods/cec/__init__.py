"""CEC: Few-Shot Incremental Learning with Continually Evolved Classifiers (CVPR 2021)."""

from typing import TYPE_CHECKING, ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, PositiveFloat, PositiveInt, model_validator

from fscil_tui.methods.settings import TEMPERATURE, Method, Task
from fscil_tui.stages import Train
from fscil_tui.transforms import Augmentation, Transform

if TYPE_CHECKING:
    from fscil_tui.methods.head import Head


class Cec(Method):
    """CEC, Continually Evolved Classifiers (Zhang et al., CVPR 2021).

    It first trains the cosine classifier. Then episodes of pseudo-incremental learning, in which a
    rotated copy of each class is a new class, train an attention layer over prototypes.

        loss = CE(temperature cos(q, P), y)
        [P; q] = attention([prototypes; f]), which is (C + 1) x D

    Paper: https://arxiv.org/abs/2104.03047
    """

    published_as: ClassVar[str | None] = "CEC"
    needs_plain_labels: ClassVar[bool] = True

    temperature: PositiveFloat = Field(default=16.0, description=TEMPERATURE)
    shots: PositiveInt = Field(
        default=1, description="Of a class's images in an episode; the others are its queries."
    )
    episodic: Train = Field(
        default=Train(
            way=15,
            batch_size=240,
            lr=2e-4,
            backbone_lr_factor=10.0,
            schedule="milestones",
            milestones=[0.2, 0.4, 0.6, 0.8],
            decay=0.5,
            eval_mode=True,
        ),
        description="The second stage.",
    )
    augment_episodes: bool = Field(
        default=True,
        description="If false, the second stage takes the test transform, as it does in the "
        "authors' code after its first epoch.",
    )

    @model_validator(mode="after")
    def _check(self) -> Self:
        if not self.episodic.way or self.episodic.batch_size // self.episodic.way <= self.shots:
            raise ValueError("episodic needs a way, and a batch_size above way x shots")
        return self

    @property
    def way(self) -> int:
        assert self.episodic.way
        return self.episodic.way

    def further_stages(self) -> list[Train]:
        return [self.episodic]

    def further_views(self, transform: Transform) -> list[Augmentation]:
        return [transform if self.augment_episodes else transform.unaugmented()]

    def draw_for_batch(self, random: np.random.Generator, images: int) -> NDArray[np.float64]:
        """Draw the 1 to 3 quarter turns by which each class of an episode is rotated."""
        return np.resize(random.integers(1, 4, self.way), (images, 1)).astype(np.float64)

    def build(self, task: Task) -> "Head":
        from fscil_tui.methods.cec.head import CecHead

        return CecHead(self, task)
