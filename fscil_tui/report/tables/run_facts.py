"""A run's state and provenance as text, for `show` and the dashboard."""

import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from fscil_tui.report.event_lines import duration
from fscil_tui.store.listing import Listing
from fscil_tui.store.records import Status
from fscil_tui.store.sweeps import Sweep, is_named_by_sweep

PHASES = {"data": "reading data", "features": "caching features", "sessions": "scoring"}


def progress_words(status: Status, unit: str = "epoch ") -> str:
    """Describe how far a run is, beyond what its state says."""
    if status.state == "running" and status.phase != "training":
        return PHASES.get(status.phase, "starting")
    return f"{unit}{int(status.epoch)}/{status.epochs}" if status.epochs else ""


def latest_numbers(run: Listing) -> str:
    """Return a training run's loss and latest accuracy, with the split that was scored."""
    status = run.status
    if status.state != "running" or status.phase != "training" or status.loss is None:
        return ""
    scored = status.accuracy[-1] if status.accuracy else status.preview
    images = "val" if run.info and run.info.setting.validation else "test"
    images, accuracy = ("train", status.training_accuracy) if scored is None else (images, scored)
    loss = f"{status.loss:#.3g}".removesuffix(".")
    return f"loss {loss}" + ("" if accuracy is None else f" {images} {accuracy:.1f}")


def listed_name(run: Listing, sweeps: Sequence[Sweep]) -> str:
    """Name a run or a result. A run that a sweep has named goes by SWEEP/N and its values."""
    name = run.run.name
    for sweep in sweeps if is_named_by_sweep(name) and run.reference == name else ():
        if name in (names := sweep.run_names):
            return f"{sweep.name}/{names.index(name) + 1} {sweep.label_of(name, run.info)}".strip()
    return run.reference


def no_losses_words(listings: Sequence[Listing]) -> str:
    """Say why these runs have no loss curve to show."""
    reasons = dict.fromkeys(listing.why_untrained for listing in listings)
    if reasons and "" not in reasons:
        return f"nothing to train: {', '.join(reasons)}"
    is_over = listings and all(listing.status.state == "done" for listing in listings)
    return "no losses were recorded" if is_over else "not trained yet"


def local_time(moment: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M", time.localtime(moment))


def run_facts(listing: Listing) -> dict[str, Any]:
    """Return a run's state, recipe and provenance, under the labels that users see."""
    # These are too slow to import for a list of runs.
    from fscil_tui.plugins.copies import copies_in
    from fscil_tui.recipe.layers import flatten

    status, info = listing.status, listing.info
    left = "" if status.seconds_left is None else f"{duration(status.seconds_left)} left"
    facts: dict[str, Any] = {
        "run": listing.run.name,
        "state": ", ".join(filter(None, (status.state, progress_words(status), left))),
        "cause": status.message,
        "tags": " ".join(listing.annotations.tags),
        "note": listing.annotations.note,
        "folder": listing.run.path,
    }
    if info:
        facts |= {"recipe": listing.command, "created": local_time(info.created), "seed": info.seed}
    provenance = listing.run.provenance()
    if provenance.starts:
        latest = flatten(provenance.starts[-1].model_dump())
        facts |= {key.rpartition(".")[2].replace("_", " "): value for key, value in latest.items()}
    folder = listing.run.plugins_folder
    copies = (str(copy.path_in(Path(folder.name))) for copy in copies_in(folder))
    facts["plug-ins"] = "\n".join(copies)
    facts["model from"] = provenance.model_from.run if provenance.model_from else ""
    facts["weights"] = provenance.resolved_weights or ""
    facts |= {f"{key.split('_')[-1]} hash": each for key, each in provenance.fingerprints.items()}
    return {key: value for key, value in facts.items() if value != ""}
