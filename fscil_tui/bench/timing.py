"""One timing of `fscil bench`, in a fresh process: python -m fscil_tui.bench.timing TRIAL_JSON"""

import itertools
import sys
import time
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np
import torch

from fscil_tui.bench.trials import Timing, Trial
from fscil_tui.classifiers.on_images import ImageClassifier
from fscil_tui.data.benchmark import Benchmark
from fscil_tui.data.fetching.data_folders import DataFolders
from fscil_tui.data.protocol import BASE, SPARE, UNUSED
from fscil_tui.errors import InputError, RunError
from fscil_tui.evaluation.scoring import score_features
from fscil_tui.pausing import finish
from fscil_tui.recipe.loading import load_recipe
from fscil_tui.runner.extraction import extraction
from fscil_tui.training import device, memory_advice
from fscil_tui.training.acceleration import FastStep
from fscil_tui.training.cuda.graphs import capture
from fscil_tui.training.loop import Trainer
from fscil_tui.training.model import DataFacts, Model
from fscil_tui.training.stage import base_stages

WARM_UP_STEPS = 3
SAMPLED_IMAGES = {"cpu": 512, "mps": 2048, "cuda": 16384}


def measure(trial: Trial) -> Timing:
    recipe = load_recipe(trial.recipe, trial.overrides)
    benchmark = recipe.data.load(DataFolders(trial.store_data, trial.user_data))
    name = device.best_device(trial.device)
    plain = device.Hardware(torch.device(name))
    with device.explaining_exhaustion(name, memory_advice.for_training(recipe)):
        hardware = plain if trial.plain else device.set_up(name, recipe.runtime)
        model = Model(recipe, DataFacts.of(benchmark), hardware)
        timing = (_time_plain if trial.plain else _time_ours)(model, benchmark, trial)
    timing.hardware = model.hardware.describe() | {"torch": torch.__version__}
    if hardware.device.type == "cuda":
        timing.peak_gpu_bytes = torch.cuda.max_memory_reserved(hardware.device)
    return timing


def _time_plain(model: Model, benchmark: Benchmark, trial: Trial) -> Timing:
    from fscil_tui.bench.plain_loop import plain_steps

    return _time_steps(plain_steps(model, benchmark), model, benchmark, trial)


def _time_ours(model: Model, benchmark: Benchmark, trial: Trial) -> Timing:
    trainer = Trainer(model, benchmark, base_stages(model.recipe, benchmark)[0])
    run_step = trainer.accelerated(partial(print, file=sys.stderr))
    timing = _time_steps(_our_steps(trainer, run_step), model, benchmark, trial)
    rate = _images_per_second(_augment_steps(trainer, run_step), model, trial.seconds / 10)
    timing.augmentation = trainer.stage.images_per_epoch / rate
    timing.features, timing.sessions = _time_later_phases(model, benchmark)
    return timing


def _time_steps(steps: Iterator[int], model: Model, benchmark: Benchmark, trial: Trial) -> Timing:
    next(steps)
    start_up = time.time() - trial.started
    rate = _images_per_second(steps, model, trial.seconds)
    images = int((benchmark.train_sessions == BASE).sum())
    return Timing(start_up=start_up, images_per_second=rate, epoch=images / rate)


def _our_steps(trainer: Trainer, run_step: FastStep) -> Iterator[int]:
    batch_size = trainer.recipe.train.batch_size
    while True:
        trainer.position %= trainer.stage.steps
        for step, _ in enumerate(trainer.epoch(run_step, only_steps=True)):
            yield min(batch_size, trainer.stage.images_per_epoch - step * batch_size)


def _augment_steps(trainer: Trainer, run_step: FastStep) -> Iterator[int]:
    rows = next(trainer.batches(0))
    augment = partial(trainer.step.batch, compiler=run_step.compiler)
    runner = capture([(augment, rows)])[0] if run_step.captured else augment
    while True:
        runner(rows)
        yield len(rows)


def _images_per_second(steps: Iterator[int], model: Model, seconds: float) -> float:
    wait = torch.get_device_module(model.hardware.device).synchronize
    sum(itertools.islice(steps, WARM_UP_STEPS))
    wait()
    started, images = time.perf_counter(), 0
    while not images or time.perf_counter() - started < seconds:
        images += next(steps)
    wait()
    return images / (time.perf_counter() - started)


def _time_later_phases(model: Model, benchmark: Benchmark) -> tuple[float, float | None]:
    """Time feature extraction on a sample, and the sessions on that sample tiled to full size."""
    shown = np.flatnonzero(benchmark.train_sessions >= BASE)
    sampled = shown[: SAMPLED_IMAGES[model.hardware.device.type]]
    sessions = np.full_like(benchmark.train_sessions, UNUSED)
    sessions[sampled] = BASE
    one_test = benchmark.test_labels[:1]
    few = replace(benchmark, train_sessions=sessions, test_labels=one_test, left_out=())
    started = time.perf_counter()
    sample = finish(extraction(model, few))
    images = int((benchmark.train_sessions >= SPARE).sum()) + len(benchmark.test_labels)
    seconds = (time.perf_counter() - started) * images / len(sampled)
    whole = replace(
        sample,
        train_features=sample.train_features[np.arange(len(shown)) % len(sampled)],
        train_labels=benchmark.train_labels[shown],
        train_sessions=benchmark.train_sessions[shown],
        train_ids=shown,
        test_features=sample.train_features[np.arange(len(benchmark.test_labels)) % len(sampled)],
        test_labels=benchmark.test_labels,
        test_ids=np.arange(len(benchmark.test_labels)),
    )
    started = time.perf_counter()
    if isinstance(model.recipe.incremental, ImageClassifier):
        return seconds, None
    score_features(whole, model.recipe.incremental)
    return seconds, time.perf_counter() - started


if __name__ == "__main__":
    try:
        print(measure(Trial.model_validate_json(sys.argv[1])).model_dump_json())
    except (InputError, RunError) as error:
        print(error)
        sys.exit(2 if isinstance(error, InputError) else 1)
