"""Recording each start of a run in its provenance, and refusing one on other inputs."""

import os
import platform
import shlex
from importlib.metadata import version

import torch

from fscil_tui import __version__
from fscil_tui.data.benchmark import Benchmark
from fscil_tui.errors import InputError
from fscil_tui.evaluation.stored_identity import identity_of
from fscil_tui.recipe.identity import Identity
from fscil_tui.runner import probe
from fscil_tui.store.image_paths import ImagePaths
from fscil_tui.store.lifecycle import record_setting
from fscil_tui.store.provenance import WEIGHTS, Inputs, Start
from fscil_tui.store.run import Run
from fscil_tui.training.device import Hardware
from fscil_tui.training.model import Model


def record_provenance(run: Run, model: Model, benchmark: Benchmark) -> None:
    """Add this start to the run's record. A run continues only from what it began with."""
    record, info, recipe = run.provenance(), run.info(), model.recipe
    fingerprints = benchmark.fingerprints() | {WEIGHTS: model.starting_fingerprint}
    if run.checkpoint_file.exists() or run.result_numbers():
        _check_same_inputs(run, model, record.fingerprints, fingerprints)
        fingerprints |= record.fingerprints
        identity = identity_of(run, info).continued_by(recipe)
    else:
        identity = Identity.of(recipe, fingerprints, model.loaded_fingerprint)
        record.resolved_weights = None if recipe.checkpoint else recipe.backbone.resolved_weights()
    if info.planned not in (None, identity.key):
        raise InputError(
            f"the code, weights or images have changed since a sweep planned {run.name}; restore "
            "them, or repeat the sweep's command, which makes new runs"
        )
    record.seed, record.shot_seed = recipe.seed, recipe.data.shot_seed
    record.standard_shots, record.inputs = benchmark.standard_shots, Inputs.of(benchmark)
    record.fingerprints, record.identity = fingerprints, identity.model_dump()
    record.add_warnings(benchmark.warnings)
    libraries = ("torch", "numpy", "pillow" if benchmark.files else "", recipe.backbone.library)
    versions = {"fscil-tui": __version__, "python": platform.python_version()}
    versions |= {name: version(name) for name in libraries if name}
    machine = {"host": platform.node(), **model.hardware.describe()}
    record.starts.append(Start.model_validate(machine | {"versions": versions}))
    record.write(run.provenance_file)
    record_setting(run, recipe.setting(benchmark))
    if benchmark.files:
        ImagePaths.of(benchmark.files).keep(run)


def start_log_line(run: Run, device_name: str) -> str:
    """Return the run's recipe, overrides, device and versions, so the log is a bug report."""
    info, facts = run.info(), Hardware(torch.device(device_name)).describe()
    del facts["precision"]  # it is yet to be settled
    facts |= {"fscil-tui": __version__, "torch": torch.__version__}
    if "gpu_uuid" in facts:
        facts["CUDA_VISIBLE_DEVICES"] = os.environ.get("CUDA_VISIBLE_DEVICES", "not set")
    details = ", ".join(f"{key}={value}" for key, value in facts.items())
    return f"{shlex.join([info.source, *info.overrides])} ({details})"


def _check_same_inputs(
    run: Run, model: Model, recorded: dict[str, str], now: dict[str, str]
) -> None:
    trains = model.recipe.method.trains
    if trains and not run.checkpoint_file.exists():
        raise InputError(
            f"{run.name} has lost its checkpoint, and features trained afresh would not be those "
            f"of its results; start a new run from {run.recipe_file}"
        )
    for name, found in now.items():
        if recorded.get(name, found) == found:
            continue
        # A checkpoint replaces the starting weights, so theirs matter only where nothing trains.
        if name == WEIGHTS and (trains or probe.matches(run, model)):
            continue
        hint = "restore them" if name == WEIGHTS else "give --data the folder that it began with"
        raise InputError(
            f"{run.name} began with other {name.replace('_', ' ')} "
            f"(fingerprint {recorded[name]}, now {found}); {hint}, or start a new run"
        )


def amend_latest_start(run: Run, **facts: object) -> None:
    """Add facts to the provenance record of the run's latest start or resumption."""
    record = run.provenance()
    record.starts[-1] = record.starts[-1].model_copy(update=facts)
    record.write(run.provenance_file)
