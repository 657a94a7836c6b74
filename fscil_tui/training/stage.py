"""A stretch of training with one optimiser: a stage of base training, or a session's."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fscil_tui.data.benchmark import Benchmark
from fscil_tui.data.protocol import BASE, Ints
from fscil_tui.recipe.schema import Recipe
from fscil_tui.stages import Train
from fscil_tui.transforms import Augmentation


def _no_draws(random: np.random.Generator, images: int) -> NDArray[np.float64]:
    return np.empty((images, 0))


@dataclass(frozen=True)
class Stage:
    train: Train
    views: list[Augmentation]
    rows: Ints  # the training images that it may see
    draw: Callable[[np.random.Generator, int], NDArray[np.float64]] = _no_draws
    earlier: "Stage | None" = None

    @property
    def number(self) -> int:
        return self.earlier.number + 1 if self.earlier else 0

    @property
    def first_step(self) -> int:
        return self.earlier.last_step if self.earlier else 0

    @property
    def first_epoch(self) -> int:
        return self.earlier.last_epoch if self.earlier else 0

    @property
    def images_before(self) -> int:
        """Count the images trained on in all earlier stages, over all their epochs."""
        return self.earlier.images_after if self.earlier else 0

    @property
    def images_per_epoch(self) -> int:
        if self.train.way:
            return self.train.episodes * self.train.batch_size
        # BatchNorm cannot train on a last batch of one image.
        leaves_one = len(self.rows) % self.train.batch_size == 1
        return len(self.rows) - 1 if leaves_one else len(self.rows)

    @property
    def steps_per_epoch(self) -> int:
        return -(-self.images_per_epoch // self.train.batch_size)

    @property
    def steps(self) -> int:
        return self.train.epochs * self.steps_per_epoch

    @property
    def last_step(self) -> int:
        return self.first_step + self.steps

    @property
    def last_epoch(self) -> int:
        return self.first_epoch + self.train.epochs

    @property
    def images_after(self) -> int:
        return self.images_before + self.train.epochs * self.images_per_epoch


def base_stages(recipe: Recipe, benchmark: Benchmark) -> list[Stage]:
    return stages_on(recipe, np.flatnonzero(benchmark.train_sessions == BASE))


def stages_on(recipe: Recipe, rows: Ints) -> list[Stage]:
    """Return the stages of base training on these training images."""
    stages: list[Stage] = []
    for train, views in zip(recipe.stages(), recipe.stage_views(), strict=True):
        earlier = stages[-1] if stages else None
        stages.append(Stage(train, views, rows, recipe.method.draw_for_batch, earlier))
    return stages
