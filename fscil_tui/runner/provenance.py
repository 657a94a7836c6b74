"""What a run was made from, and with what."""

import platform
from importlib.metadata import version
from typing import Any

from fscil_tui import __version__
from fscil_tui.data.benchmark import Benchmark
from fscil_tui.errors import InputError
from fscil_tui.evaluation.setting import Sizes
from fscil_tui.evaluation.stored_identity import identity_of
from fscil_tui.recipe.identity import Identity
from fscil_tui.store.image_paths import ImagePaths
from fscil_tui.store.inputs import Inputs
from fscil_tui.store.lifecycle import record_label
from fscil_tui.store.run import Run
from fscil_tui.training.model import Model

WEIGHTS = "starting_weights"


def record_provenance(run: Run, model: Model, benchmark: Benchmark) -> None:
    """Add this start to the run's record. A run continues only from what it began with."""
    earlier, info, recipe = run.provenance(), run.info(), model.recipe
    fingerprints = benchmark.fingerprints() | {WEIGHTS: model.starting_fingerprint}
    if run.checkpoint_file.exists() or run.result_numbers():
        _check_continues(run, model, earlier.get("fingerprints", {}), fingerprints)
        fingerprints |= earlier.get("fingerprints", {})
        identity = identity_of(run, info).continued_by(recipe)
        resolved_weights = earlier.get("resolved_weights")
    else:
        identity = Identity.of(recipe, fingerprints, model.loaded_fingerprint)
        resolved_weights = None if recipe.checkpoint else recipe.backbone.resolved_weights()
    if info.planned not in (None, identity.key):
        raise InputError(
            f"the code, weights or images have changed since a sweep planned {run.name}; restore "
            "them, or repeat the sweep's command, which makes new runs"
        )
    sizes = Sizes.of(benchmark.train_labels, benchmark.train_sessions, benchmark.test_labels)
    start: dict[str, Any] = {
        "host": platform.node(),
        **model.hardware.describe(),
        "versions": {
            "fscil-tui": __version__,
            "python": platform.python_version(),
            "torch": version("torch"),
            "numpy": version("numpy"),
        },
    }
    run.write_provenance(
        earlier
        | {
            "seed": recipe.seed,
            "shot_seed": recipe.data.shot_seed,
            "standard_shots": benchmark.standard_shots,
            "fingerprints": fingerprints,
            "resolved_weights": resolved_weights,
            "identity": identity.model_dump(),
            "sizes": sizes._asdict(),
            "inputs": Inputs.of(benchmark).model_dump(),
            "data_warnings": list(dict.fromkeys([*benchmark.warnings, *run.data_warnings()])),
            "starts": [*earlier.get("starts", []), start],
        }
    )
    record_label(run, recipe.data.label_of(benchmark))
    if benchmark.files:
        ImagePaths.of(benchmark.files).keep(run)


def _check_continues(run: Run, model: Model, then: dict[str, str], now: dict[str, str]) -> None:
    trains = model.recipe.method.trains
    if trains and not run.checkpoint_file.exists():
        raise InputError(
            f"{run.name} has lost its checkpoint, and features trained afresh would not be those "
            f"of its results; start a new run from {run.recipe_file}"
        )
    for name, found in now.items():
        # A checkpoint replaces the starting weights, so theirs matter only where nothing trains.
        if then.get(name, found) != found and not (trains and name == WEIGHTS):
            hint = (
                "restore them" if name == WEIGHTS else "give --data the folder that it began with"
            )
            raise InputError(
                f"{run.name} began with other {name.replace('_', ' ')} "
                f"(fingerprint {then[name]}, now {found}); {hint}"
            )


def amend_latest_start(run: Run, **facts: object) -> None:
    provenance = run.provenance()
    provenance["starts"][-1] |= facts
    run.write_provenance(provenance)
