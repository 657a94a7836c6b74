"""How long a plan's unfinished runs will take, from a short timing of each on this device."""

import multiprocessing
import time
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, Executor, ProcessPoolExecutor
from dataclasses import dataclass

from fscil_tui import plugins
from fscil_tui.bench.trials import Timing, Trial
from fscil_tui.classifiers.on_images import ImageClassifier
from fscil_tui.data.fetching.data_folders import DataFolders
from fscil_tui.data.protocol import BASE, SPARE
from fscil_tui.errors import InputError, RunError
from fscil_tui.recipe.identity import digest
from fscil_tui.recipe.layers import flatten
from fscil_tui.recipe.loading import load_recipe
from fscil_tui.recipe.schema import Recipe
from fscil_tui.report.event_lines import duration
from fscil_tui.store.records import LIVE
from fscil_tui.store.store import Store
from fscil_tui.sweeps.planning import Plan
from fscil_tui.sweeps.reuse import Source

TRIAL_SECONDS = 2.0

_TIMINGS: dict[str, Timing] = {}  # in the timing process, by `_speed_key`


@dataclass(frozen=True)
class ExpectedTime:
    runs: int  # unfinished ones
    seconds: float  # the total for the timed runs, one after the other
    untimed: dict[str, str]  # why each run could not be timed, by its name
    devices: list[str]  # these share the runs; the first was timed

    def words(self) -> str:
        if not self.runs:
            return "nothing is left to train"
        lines = [f"not timed: {name}: {cause}" for name, cause in self.untimed.items()]
        if timed := self.runs - len(self.untimed):
            devices = self.devices
            total = f"about {duration(self.seconds)} for {timed} run{'s' if timed > 1 else ''}"
            shared = f"; {len(devices)} devices share them" if len(devices) > 1 else ""
            lines.insert(0, f"expected time: {total} on {devices[0]}, one after the other{shared}")
        return "\n".join(lines)


def expected_time(
    store: Store,
    plan: Plan,
    devices: list[str],
    folders: DataFolders,
    on_run: Callable[[str], None],
) -> ExpectedTime:
    statuses = {n: store.run(n).status() for n, run in plan.runs.items() if not run.only_copies}
    left = {name: status for name, status in statuses.items() if status.state != "done"}
    seconds, untimed = 0.0, {}
    with plugins.for_child_processes(), timing_process() as process:
        for name, status in left.items():
            if status.state in LIVE and status.phase == "training" and status.seconds_left:
                seconds += status.seconds_left
                continue
            on_run(name)
            launch, source = plan.runs[name].launch, plan.runs[name].source
            trial = Trial(
                recipe=launch.recipe,
                overrides=list(launch.overrides),
                device=devices[0],
                seconds=TRIAL_SECONDS,
                store_data=folders.store,
                user_data=folders.user,
                plain=False,
                started=time.time(),
            )
            try:
                seconds += process.submit(_seconds_left, trial, status.progress, source).result()
            except (InputError, RunError, BrokenExecutor) as error:
                untimed[name] = str(error)
    return ExpectedTime(len(left), seconds, untimed, devices)


def timing_process() -> Executor:
    """Create the one process that times all runs, and frees the device when it ends."""
    return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))


@plugins.explaining_errors(RunError)
def _seconds_left(trial: Trial, progress: float, source: Source | None) -> float:
    recipe = load_recipe(trial.recipe, trial.overrides)
    if recipe.checkpoint or not recipe.method.trains:
        raise InputError("it trains nothing, and needs one pass over the images")
    from fscil_tui.bench.timing import measure
    from fscil_tui.runner.base_session import PREVIEW_BASE_IMAGES
    from fscil_tui.training.session_training import session_stages
    from fscil_tui.training.stage import base_stages

    start_up = 0.0  # a worker imports and compiles once for runs that are alike
    if (key := _speed_key(recipe)) not in _TIMINGS:
        _TIMINGS[key] = measure(trial)
        start_up = _TIMINGS[key].start_up
    timing = _TIMINGS[key]
    benchmark = recipe.data.load(DataFolders(trial.store_data, trial.user_data))
    stages = base_stages(recipe, benchmark)
    taken = stages[-1].images_after if source else 0
    if isinstance(recipe.incremental, ImageClassifier):
        stages += session_stages(recipe.incremental, recipe.transform, benchmark, stages[-1])
    training = (stages[-1].images_after - taken) / timing.images_per_second
    sessions, tests = benchmark.train_sessions, len(benchmark.test_labels)
    base_images = min(PREVIEW_BASE_IMAGES * benchmark.base_classes, int((sessions == BASE).sum()))
    features = timing.features or 0.0
    preview = features * (base_images + tests) / (int((sessions >= SPARE).sum()) + tests)
    previews = 0 if source else recipe.runtime.previews * preview
    features = 0 if source and source.with_features else features
    return start_up + (training + previews) * (1 - progress) + features + (timing.sessions or 0.0)


def _speed_key(recipe: Recipe) -> str:
    """Digest the keys that affect a step's time: no float, seed or number of epochs does."""
    keys = flatten(recipe.model_dump(mode="json", exclude={"description", "seed"}))
    keys.pop("train.epochs", None)
    return digest({key: value for key, value in keys.items() if not isinstance(value, float)})
