"""The one training loop, for every method and every stage."""

import time
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial

from torch import Tensor

from fscil_tui.data.benchmark import Benchmark
from fscil_tui.training import health, plan, supply
from fscil_tui.training.acceleration import FastStep, accelerate
from fscil_tui.training.cuda.graphs import Wait
from fscil_tui.training.device import is_exhaustion
from fscil_tui.training.encoder import StageImages
from fscil_tui.training.model import Model
from fscil_tui.training.randomness import StepSeeds
from fscil_tui.training.stage import Stage
from fscil_tui.training.step import Step
from fscil_tui.training.step_check import Trials

REPORT_SECONDS = 1.0
STEPS_AHEAD = 3  # enough that the device never waits for the host
# On a GPU, compiling saves about 5 microseconds an image; below this it costs more than it saves.
IMAGES_WORTH_COMPILING = 2_000_000


@dataclass(frozen=True)
class Report:
    """The progress of training: means over the steps since the last report."""

    step: int
    losses: dict[str, float]
    accuracy: float
    lr: float
    images_per_second: float
    epoch_loss: float  # the mean total loss of the epoch so far


class Trainer:
    """The training loop of one stage. `position` counts the steps taken in that stage."""

    def __init__(self, model: Model, benchmark: Benchmark, stage: Stage) -> None:
        self.model, self.stage = model, stage
        self.recipe, self.device = model.recipe, model.hardware.device
        self.chosen = benchmark.training_rows(stage.rows)
        self._labels = benchmark.train_labels[stage.rows]
        source = (benchmark.train_images, benchmark.train_labels, stage.rows, self.device)
        self._streamed = partial(supply.Streamed, *source, stage.train.batch_size)
        stream = self.recipe.runtime.stream
        if stream == "auto":
            stream = not supply.fits(benchmark.train_images, len(stage.rows), self.device)
        self.supply = self._streamed() if stream else supply.resident(*source)
        self.step = Step(model, stage, self.supply.images, self.supply.labels)
        self.collapse = health.CollapseWatch(model.task.base_classes, stage.steps_per_epoch)
        self.position = 0
        self._images = StageImages(model, benchmark, stage.rows)
        self._seeds = StepSeeds(self.device, self.recipe.seed)
        self._planner = ThreadPoolExecutor(1)
        self._plans: dict[int, Future[plan.Table]] = {}
        self._queued_steps: deque[Wait] = deque()

    def trials(self) -> Trials:
        """Return undoable test steps on two full batches, and on a short last one if any."""
        stage, steps = self.stage, self.stage.steps_per_epoch
        epoch = self.position // steps
        places = [(epoch, 0), (epoch + 1, 0)]
        if steps > 1 and stage.images_per_epoch % stage.train.batch_size:
            places.append((epoch, steps - 1))
        self.model.train(not stage.train.eval_mode)
        self.step.epoch.fill_(epoch)
        return Trials(self.step, [partial(self._batch_at, *place) for place in places], self._seeds)

    def accelerated(self, warn: Callable[[str], None]) -> FastStep:
        """Return the step in its fastest form, streaming the images if memory is short."""
        runtime, stage, on_cuda = self.recipe.runtime, self.stage, self.device.type == "cuda"
        is_resident = len(self.supply.images) > stage.train.batch_size
        may_stream = runtime.stream == "auto" and is_resident and self.device.type != "cpu"
        if may_stream and not self._step_fits():
            self.supply = self._streamed()
            self.step.images, self.step.labels = self.supply.images, self.supply.labels
        # Count all images, not those left: a resumed run must get the kernels that it began with.
        images = stage.train.epochs * stage.images_per_epoch * len(stage.views)
        worth_compiling = on_cuda and images >= IMAGES_WORTH_COMPILING
        return accelerate(
            self.trials(),
            compile_it=worth_compiling if runtime.compile == "auto" else runtime.compile,
            capture=self.model.hardware.kind.capture if runtime.cuda_graph else None,
            warn=warn,
        )

    def _step_fits(self) -> bool:
        """Whether one step fits in device memory beside the images."""
        try:
            with self.step.on_trial():
                self.step(self.trials().batches[0]())
        except RuntimeError as error:
            if not is_exhaustion(error):
                raise
            return False
        return True

    def epoch(self, run_step: FastStep, *, only_steps: bool = False) -> Iterator[Report | None]:
        """Train to the end of the current epoch, yielding a `Report` or None after each step.

        `only_steps` is for timing: it leaves out the hooks that may pass over all the images.
        """
        stage, steps = self.stage, self.stage.steps_per_epoch
        epoch, first = divmod(self.position, steps)
        if first == 0 and not only_steps:
            self._images.show_to(self.model.head.before_epoch)
        started, images = time.perf_counter(), 0
        epoch_loss, epoch_right, epoch_images = 0.0, 0.0, 0
        self.model.train(not stage.train.eval_mode)
        self.step.epoch.fill_(epoch)
        if first == 0:
            self.model.head.start_epoch()
        for rows in self.batches(epoch, first):
            lr = stage.train.learning_rate(self.position, steps)
            self.step.optimisers.set_lr(lr)
            self._seeds.set(stage.first_step + self.position)
            run_step(rows)
            self._keep_pace()
            if self.position % steps in (first, steps - 1):
                self.step.check_in_place()
            self.position += 1
            images += len(rows)
            if self.position % steps and time.perf_counter() - started < REPORT_SECONDS:
                yield None
                continue
            *sums, right = self.step.take_totals()
            losses = dict(zip(self.step.loss_names, (each / images for each in sums), strict=True))
            health.check_losses(losses, epoch + 1, lr)
            epoch_loss, epoch_right = epoch_loss + sum(sums), epoch_right + right
            epoch_images += images
            speed = images / (time.perf_counter() - started)
            if self.position == stage.steps and not only_steps:
                self._images.show_to(self.model.head.after_training)
            accuracy = 100 * right / images
            yield Report(self.position, losses, accuracy, lr, speed, epoch_loss / epoch_images)
            started, images = time.perf_counter(), 0
        self.collapse.check(100 * epoch_right / epoch_images, epoch + 1)

    def _keep_pace(self) -> None:
        """Wait for the device if the host is more than STEPS_AHEAD steps ahead of it.

        A graph's replay returns at once, and reports, checkpoints and stops go by the host's clock.
        """
        if mark_queue := self.model.hardware.kind.mark_queue:
            self._queued_steps.append(mark_queue())
            if len(self._queued_steps) > STEPS_AHEAD:
                self._queued_steps.popleft()()

    def batches(self, epoch: int, first: int = 0) -> Iterator[Tensor]:
        """Return each batch's plan rows from step `first` on; a thread plans the next epoch."""
        self._plans = {
            each: self._plans.get(each) or self._planner.submit(self._draw_plan, each)
            for each in (epoch, epoch + 1)
        }
        table, batch_size = self._plans[epoch].result(), self.stage.train.batch_size
        wanted = table[first * batch_size : self.stage.images_per_epoch]
        return self.supply.batches(wanted, batch_size)

    def _batch_at(self, epoch: int, step: int) -> Tensor:
        """Return one step's plan rows. Unlike `batches`, this keeps other epochs' plans."""
        if epoch not in self._plans:
            self._plans[epoch] = self._planner.submit(self._draw_plan, epoch)
        size = self.stage.train.batch_size
        table = self._plans[epoch].result()[: self.stage.images_per_epoch]
        return next(self.supply.batches(table[step * size :][:size], size))

    def _draw_plan(self, epoch: int) -> plan.Table:
        recipe, chosen = self.recipe, self.chosen
        table = plan.training_plan(
            self.stage, recipe.transform, self._labels, chosen.sizes, recipe.seed, epoch
        )
        return plan.stretched(table, chosen.stretch, len(self.stage.views))
