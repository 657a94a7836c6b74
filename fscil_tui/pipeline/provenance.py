"""What a run was made from, and with what."""

import platform
from importlib.metadata import version
from typing import Any

from fscil_tui import __version__
from fscil_tui.data.benchmark import Benchmark
from fscil_tui.errors import InputError
from fscil_tui.store.run import Run
from fscil_tui.training.model import Model


def record_provenance(run: Run, model: Model, benchmark: Benchmark) -> None:
    """Add this start to the run's record. A run continues only on the data it began with."""
    earlier = run.provenance()
    fingerprints = benchmark.fingerprints()
    if run.checkpoint_file.exists():
        for name, found in fingerprints.items():
            if (expected := earlier.get("fingerprints", {}).get(name, found)) != found:
                raise InputError(
                    f"{run.name} began with other {name} (fingerprint {expected}, now {found}); "
                    "give --data the folder that it began with"
                )
        fingerprints |= earlier.get("fingerprints", {})
    fingerprints.setdefault("starting_weights", model.starting_fingerprint)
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
        {
            "seed": model.recipe.seed,
            "shot_seed": model.recipe.data.shot_seed,
            "standard_shots": benchmark.standard_shots,
            "fingerprints": fingerprints,
            "starts": [*earlier.get("starts", []), start],
        }
    )


def amend_latest_start(run: Run, **facts: object) -> None:
    provenance = run.provenance()
    provenance["starts"][-1] |= facts
    run.write_provenance(provenance)
