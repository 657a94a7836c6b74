"""Several runs in one process, each on its own stream of a GPU, taking a step in turn.

They share the loaded data and the compiled step. One thread drives them all, so nothing that a run
draws or computes depends on the timing of another.
"""

import gc
import os
import time
from collections.abc import Callable, Generator, Sequence
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass
from functools import partial

import torch

from fscil_tui.errors import InputError, RunError
from fscil_tui.recipe.loading import load_recipe
from fscil_tui.recipe.schema import Recipe
from fscil_tui.runner.execution import execution
from fscil_tui.runner.reuse import unfinished_source
from fscil_tui.runner.stopping import Signals, Stopped, StopRequest
from fscil_tui.sessions.metrics import SessionMetrics
from fscil_tui.store.lifecycle import is_in_line, leave_line, take_from_line
from fscil_tui.store.records import LIVE, Owner
from fscil_tui.store.run import Run
from fscil_tui.store.store import Store
from fscil_tui.store.sweeps import Sweep
from fscil_tui.sweeps.cells import score_cells
from fscil_tui.sweeps.gpu_sharing import MOST_RUNS, fit_together
from fscil_tui.sweeps.scoring_process import score_in_subprocess
from fscil_tui.training.cuda.graphs import own_stream

IDLE_SECONDS = 0.02
AWAITING_SECONDS = 0.5


@dataclass(frozen=True)
class Lane:
    recipe: Recipe
    steps: Generator[None, None, None]
    stream: torch.cuda.Stream | None


class Lanes:
    def __init__(
        self, store: Store, sweep: Sweep, device: str, per_gpu: int | None, most: int
    ) -> None:
        """Allow up to `most` runs at once, which leaves other GPUs their share."""
        self.store, self.sweep, self.device = store, sweep, device
        self.lanes: list[Lane] = []
        self.sound = True
        self._scoring = 0  # of the lanes, those that only wait for their sessions
        self.free_streams: list[torch.cuda.Stream | None] = [None]
        self.per_gpu = per_gpu
        if device.startswith("cuda"):
            # Read when CUDA starts. With the usual 8 queues, streams would wait for each other.
            os.environ.setdefault("CUDA_DEVICE_MAX_CONNECTIONS", "32")
            torch.cuda.set_device(device)
            self.free_streams = [own_stream() for _ in range(min(most, MOST_RUNS))]

    def carry(
        self, runs: Sequence[Run], is_mine: Callable[[Owner], bool], signals: Signals
    ) -> None:
        """Execute those of `runs` that are still in line when their turn comes.

        A run that takes another's model has its turn once that is made.
        """
        waiting = list(runs)
        with ExitStack() as unfinished:
            while self.lanes or (waiting and self.sound and not signals):
                while waiting and self.sound and not signals and self.free_streams:
                    ready = (run for run in waiting if not self._must_wait(run, is_mine))
                    if (run := next(ready, None)) is None:
                        time.sleep(0 if self.lanes else AWAITING_SECONDS)
                        break
                    recipe = _recipe_of(run)
                    if recipe and not self._has_room_for(recipe):
                        break
                    waiting.remove(run)
                    if recipe and take_from_line(self.store, run, is_mine):
                        steps = unfinished.enter_context(closing(self._steps(run, signals)))
                        self.lanes.append(Lane(recipe, steps, self.free_streams.pop()))
                self._step_until_one_ends()

    def _must_wait(self, run: Run, is_mine: Callable[[Owner], bool]) -> bool:
        """Whether the run's source is still live. If that ended early, the run is stopped."""
        if not ((source := unfinished_source(run)) and is_in_line(run, is_mine)):
            return False
        state = source.status().state
        if state not in LIVE and not source.has_features:
            leave_line(self.store, run, f"it takes the model of {source.name}, which is unfinished")
        return state in LIVE

    def _has_room_for(self, recipe: Recipe) -> bool:
        return fit_together([*(lane.recipe for lane in self.lanes), recipe], self.per_gpu)

    def _steps(self, run: Run, signals: Signals) -> Generator[None, None, None]:
        score = partial(score_cells, self.sweep, run)
        aside = partial(self._score_in_subprocess, run)
        return execution(
            self.store, run, signals, device=self.device, score_aside=aside, when_scored=score
        )

    def _score_in_subprocess(
        self, run: Run, stop: StopRequest
    ) -> Generator[None, None, list[SessionMetrics]]:
        def patience() -> float:
            return IDLE_SECONDS if self._scoring == len(self.lanes) else 0

        if len(self.lanes) == 1:
            return []  # it keeps no other run waiting
        self._scoring += 1
        try:
            return (yield from score_in_subprocess(self.sweep, run, patience, stop))
        finally:
            self._scoring -= 1

    def _step_until_one_ends(self) -> None:
        ended: list[Lane] = []
        while self.lanes and not ended:
            ended = [lane for lane in self.lanes if not self._step(lane)]
        for lane in ended:
            self.lanes.remove(lane)
            self.free_streams.append(lane.stream)
        if ended:
            gc.collect()  # a finished run's graphs hold device memory

    def _step(self, lane: Lane) -> bool:
        """Take one step, and return whether the run goes on. Its status says how it ended."""
        if lane.stream is not None:
            torch.cuda.set_stream(lane.stream)
        try:
            next(lane.steps)
        except RunError as error:
            # After an unforeseen error the device may be unusable: leave the rest to a new process.
            self.sound = self.sound and error.__cause__ is None
            return False
        except (StopIteration, Stopped, InputError):
            return False
        return True


def _recipe_of(run: Run) -> Recipe | None:
    with suppress(InputError, OSError):  # removed or damaged while it waited
        return load_recipe(run.recipe_file)
    return None
