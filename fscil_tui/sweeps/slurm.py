"""A sweep as a Slurm job array over a shared store. Each job takes one GPU's share of the runs."""

import os
import re
import shutil
import signal
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

from fscil_tui.errors import InputError
from fscil_tui.plugins.copies import Pinned, load_pinned, pin_loaded
from fscil_tui.recipe.loading import load_recipe
from fscil_tui.recipe.schema import Recipe
from fscil_tui.runner.stopping import noting_signals
from fscil_tui.store import liveness
from fscil_tui.store.lifecycle import leave_line, line_up_again, put_in_line, queue_lock
from fscil_tui.store.records import LIVE
from fscil_tui.store.run import Run
from fscil_tui.store.store import Store
from fscil_tui.store.sweeps import Sweep
from fscil_tui.sweeps.gpu_sharing import fit_together
from fscil_tui.sweeps.planning import Plan

MOST_TIMEOUTS = 20
FEWEST_MINUTES = 5  # the warning to save comes up to 150 s before the end


def minutes_in(time: str) -> int:
    """Parse a time limit. Slurm's ambiguous forms are refused: 1:30 is ninety seconds there."""
    if not (found := re.fullmatch(r"(\d{1,6})|(?:(\d{1,3})-)?(\d{1,4}):(\d\d):(\d\d)", time)):
        raise InputError(f"--time {time}: give minutes, HH:MM:SS or D-HH:MM:SS")
    alone, days, hours, minutes, seconds = (int(part or 0) for part in found.groups())
    total = alone + 60 * (24 * days + hours) + minutes + (seconds > 0)
    if total < FEWEST_MINUTES:
        raise InputError(
            f"--time {time}: a job needs {FEWEST_MINUTES} minutes to start and to save"
        )
    return total


@dataclass(frozen=True)
class Allocation:
    """The resources that each Slurm job asks for."""

    partition: str | None
    minutes: int
    gpus: str  # 0, 1 or TYPE:1
    cpus: int
    options: Sequence[str]  # KEY=VALUE, for sbatch

    def parameters(self) -> dict[str, Any]:
        """Check the options, and return them for submitit."""
        if find_spec("submitit") is None:
            raise InputError("--slurm needs submitit; install it with: pip install submitit")
        if shutil.which("sbatch") is None:
            raise InputError("--slurm needs sbatch; run this on the cluster's login node")
        if self.gpus.rpartition(":")[2] not in ("0", "1"):
            raise InputError(f"--gpus {self.gpus}: a job uses one GPU; give 1, TYPE:1 or 0")
        if not all(text.isprintable() for text in (self.partition or "", self.gpus, *self.options)):
            raise InputError("a Slurm option must be one line of text")
        given = (option.lstrip("-").partition("=") for option in self.options)
        return {
            "partition": self.partition,
            "time": self.minutes,
            "cpus_per_task": self.cpus,
            "gres": f"gpu:{self.gpus}" if self.on_gpu else None,
            "stderr_to_stdout": True,
            "additional_parameters": {"requeue": True} | {k: v or True for k, _, v in given},
        }

    @property
    def on_gpu(self) -> bool:
        return not self.gpus.endswith("0")


@dataclass(frozen=True)
class Job:
    """The work of one Slurm job, which submitit carries to the node."""

    store: str
    sweep: str
    runs: list[str]
    on_gpu: bool
    plugins: Sequence[Pinned] = ()
    at_once: int | None = None  # how many of its runs fit on the GPU, if not all

    def __call__(self) -> None:
        import submitit

        environment = submitit.JobEnvironment()
        os.environ[liveness.JOB_VARIABLE] = environment.job_id
        warning = getattr(signal, f"SIG{environment.USR_SIG}")
        store = Store(Path(self.store))
        runs = list(map(store.run, self.runs))
        with noting_signals(warning) as signals:
            from fscil_tui.sweeps.lanes import Lanes

            load_pinned(self.plugins)
            line_up_again(store, runs, LIVE)  # an earlier try may have been killed
            sweep = Sweep.read(store.sweep_file(self.sweep))
            going = [run for run in runs if run.status().state in LIVE]
            at_once = self.at_once or len(runs)
            lanes = Lanes(store, sweep, "cuda:0" if self.on_gpu else "cpu", at_once, at_once)
            lanes.carry(runs, lambda owner: owner.job == environment.job_id, signals)
        if signals:
            line_up_again(store, going, ("stopped",))
        if warning in signals:
            signal.raise_signal(warning)  # now that the runs are saved, submitit requeues the job

    def checkpoint(self) -> Any:
        """Have submitit requeue this job when it is preempted or runs out of time."""
        import submitit

        return submitit.helpers.DelayedSubmission(self)


def fetch_weights(store: Store, plan: Plan) -> None:
    """Load each pre-trained backbone once here, since compute nodes often cannot download."""
    backbones = {}
    for name, planned in plan.runs.items():
        if store.run(name).status().state != "done":
            recipe = planned.recipe
            backbone = recipe.backbone
            backbone = backbone.without_starting_weights() if recipe.checkpoint else backbone
            backbones[backbone.model_dump_json()] = backbone
    for backbone in backbones.values():
        if backbone.pretrained:
            backbone.build()
            backbone.normalisation()
        if backbone.has_text:
            backbone.text_embeddings(["bird"])  # for the tokenizer


def submit(
    store: Store, sweep: Sweep, runs: list[Run], allocation: Allocation, per_gpu: int | None
) -> str:
    """Submit the runs as a job array, and return its id."""
    import submitit

    packs = _packs(runs, per_gpu if allocation.on_gpu else 1)
    pins = pin_loaded(store.sweep_plugins_folder)
    jobs = [
        Job(str(store.path), sweep.name, pack.names, allocation.on_gpu, pins, len(pack.recipes))
        for pack in packs
    ]
    executor = submitit.SlurmExecutor(store.sweeps_folder / "slurm", MOST_TIMEOUTS)
    executor.update_parameters(job_name=sweep.name, **allocation.parameters())
    try:
        with queue_lock(store):  # a job that starts at once waits here until its runs name it
            submitted = executor.submit_array(jobs)
            for job, pack in zip(submitted, packs, strict=True):
                for run in map(store.run, pack.names):
                    put_in_line(run, liveness.owner_of().model_copy(update={"job": job.job_id}))
    except submitit.core.utils.FailedJobError as error:
        for run in runs:
            leave_line(store, run, "Slurm refused its job")
        raise InputError(f"Slurm refused the jobs: {error}") from None
    return submitted[0].job_id.partition("_")[0]


class _Pack(NamedTuple):
    """The runs of one job, and the recipes of those that train side by side."""

    names: list[str]
    recipes: list[Recipe]


def _packs(runs: list[Run], per_gpu: int | None) -> list[_Pack]:
    """Group the runs into jobs. One that takes another's model joins that job, so none idles."""
    packs, pack_of = list[_Pack](), dict[str, _Pack]()
    for run in runs:
        source = run.info().model_from
        if not (pack := source and pack_of.get(source.run)):
            recipe = load_recipe(run.recipe_file)
            if not packs or not fit_together([*packs[-1].recipes, recipe], per_gpu):
                packs.append(_Pack([], []))
            (pack := packs[-1]).recipes.append(recipe)
        pack.names.append(run.name)
        pack_of[run.name] = pack
    return packs
