"""Base training, for every method."""

import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from fscil_tui.data.benchmark import Benchmark
from fscil_tui.data.protocol import BASE
from fscil_tui.recipe.schema import Train
from fscil_tui.schedules import cosine_factor, warmup_factor
from fscil_tui.training import health, plan, supply
from fscil_tui.training.acceleration import FastStep, accelerate
from fscil_tui.training.model import Model
from fscil_tui.training.step import Step

REPORT_SECONDS = 1.0
# On a GPU, compiling saves about 5 microseconds an image; below this it costs more than it saves.
IMAGES_WORTH_COMPILING = 2_000_000


@dataclass(frozen=True)
class Report:
    """Means over the steps since the last report."""

    step: int
    losses: dict[str, float]
    accuracy: float
    lr: float
    images_per_second: float
    epoch_loss: float  # the mean total loss of the epoch so far


def learning_rate(train: Train, step: int, steps_per_epoch: int) -> float:
    if train.schedule == "cosine":
        factor = cosine_factor(step, train.epochs * steps_per_epoch, train.final_lr_fraction)
    else:
        epoch = step // steps_per_epoch
        factor = train.decay ** sum(epoch >= round(at * train.epochs) for at in train.milestones)
    return train.lr * factor * warmup_factor(step, train.warmup_steps)


class Trainer:
    def __init__(self, model: Model, benchmark: Benchmark) -> None:
        self.model, self.recipe, self.device = model, model.recipe, model.hardware.device
        rows = np.flatnonzero(benchmark.train_sessions == BASE)
        self.chosen = benchmark.training_rows(rows)
        source = (benchmark.train_images, benchmark.train_labels, rows, self.device)
        stream = self.recipe.runtime.stream
        if stream == "auto":
            stream = not supply.fits(benchmark.train_images, len(rows), self.device)
        batch_size = self.recipe.train.batch_size
        self.supply = supply.Streamed(*source, batch_size) if stream else supply.resident(*source)
        self.step = Step(model, self.supply.images, self.supply.labels)
        full_batches, rest = divmod(len(rows), batch_size)
        # BatchNorm cannot train on a last batch of one image.
        self.steps_per_epoch = full_batches + (rest > 1)
        self.images_per_epoch = len(rows) - (rest == 1)
        self.total_steps = self.recipe.train.epochs * self.steps_per_epoch
        self.collapse = health.CollapseWatch(model.task.base_classes, self.steps_per_epoch)
        self.position = 0
        self._generator = torch.Generator(self.device)
        self._planner = ThreadPoolExecutor(1)
        self._plans: dict[int, Future[plan.Table]] = {}

    def accelerated(self, warn: Callable[[str], None]) -> FastStep:
        runtime, on_cuda = self.recipe.runtime, self.device.type == "cuda"
        images = self.images_per_epoch * (self.total_steps - self.position) / self.steps_per_epoch
        pays = on_cuda and images >= IMAGES_WORTH_COMPILING
        self.model.train()
        self._seed_step()
        epoch, firsts = self.position // self.steps_per_epoch, {0, self._first_short_step()}
        return accelerate(
            self.step,
            [next(self.batches(epoch, first)) for first in sorted(firsts)],
            compile_it=pays if runtime.compile == "auto" else runtime.compile,
            capture_it=on_cuda and runtime.cuda_graph,
            warn=warn,
        )

    def epoch(self, run_step: FastStep) -> Iterator[Report | None]:
        """Train to the end of the current epoch, pausing after each step. Some steps report."""
        epoch, first = divmod(self.position, self.steps_per_epoch)
        started, images = time.perf_counter(), 0
        epoch_totals, epoch_images = np.zeros(len(self.step.totals)), 0
        self.model.train()
        if first == 0:
            self.model.head.start_epoch()
        for rows in self.batches(epoch, first):
            lr = learning_rate(self.recipe.train, self.position, self.steps_per_epoch)
            self.step.set_lr(lr)
            self._seed_step()
            run_step(rows)
            self.position += 1
            images += len(rows)
            finished = self.position % self.steps_per_epoch == 0
            if finished or time.perf_counter() - started >= REPORT_SECONDS:
                totals = self.step.take_totals()
                epoch_totals, epoch_images = epoch_totals + totals, epoch_images + images
                *terms, accuracy = (total / images for total in totals)
                losses = dict(zip(self.step.loss_names, terms, strict=True))
                health.check_losses(losses, epoch + 1, lr)
                speed = images / (time.perf_counter() - started)
                epoch_loss = float(epoch_totals[:-1].sum() / epoch_images)
                yield Report(self.position, losses, 100 * accuracy, lr, speed, epoch_loss)
                started, images = time.perf_counter(), 0
            else:
                yield None
        self.collapse.check(100 * epoch_totals[-1] / epoch_images, epoch + 1)

    def batches(self, epoch: int, first: int = 0) -> Iterator[Tensor]:
        """A thread draws the next epoch's plan meanwhile, so that the device never waits for it."""
        self._plans = {
            each: self._plans.get(each) or self._planner.submit(self._plan, each)
            for each in (epoch, epoch + 1)
        }
        table, batch_size = self._plans[epoch].result(), self.recipe.train.batch_size
        return self.supply.batches(table[first * batch_size : self.images_per_epoch], batch_size)

    def _plan(self, epoch: int) -> plan.Table:
        recipe = self.recipe
        table = plan.training_plan(
            recipe.transform, self.chosen.sizes, recipe.train.batch_size, recipe.seed, epoch
        )
        return plan.stretched(table, self.chosen.stretch)

    def _seed_step(self) -> None:
        """For layers that draw numbers: neither a resume nor a neighbour changes them."""
        seed = self.recipe.seed * 1_000_003 + self.position
        if self.device.type == "cuda":
            # A CUDA graph goes on drawing from the state that it was captured with.
            shared = torch.cuda.default_generators[self.device.index]
            shared.graphsafe_set_state(self._generator.manual_seed(seed))
        else:
            torch.default_generator.manual_seed(seed)

    def _first_short_step(self) -> int:
        """The step of an epoch that has a short batch, or 0 if none has."""
        return self.images_per_epoch // self.recipe.train.batch_size % self.steps_per_epoch
