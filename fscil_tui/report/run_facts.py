"""A run's state and origins, in words."""

import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from fscil_tui.recipe.layers import flatten
from fscil_tui.report.event_lines import duration
from fscil_tui.store.listing import Listing
from fscil_tui.store.plugin_copies import copies_in
from fscil_tui.store.records import LIVE, Status


def progress_words(status: Status) -> str:
    if status.state in LIVE and status.phase != "training":
        return status.phase
    return f"epoch {int(status.epoch)}/{status.epochs}" if status.epochs else ""


def no_losses_words(listings: Sequence[Listing]) -> str:
    """For where these runs' losses would be."""
    reasons = dict.fromkeys(listing.why_untrained for listing in listings)
    if reasons and "" not in reasons:
        return f"nothing to train: {', '.join(reasons)}"
    is_over = listings and all(listing.status.state == "done" for listing in listings)
    return "no losses were recorded" if is_over else "not trained yet"


def local_time(moment: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M", time.localtime(moment))


def run_facts(listing: Listing) -> dict[str, Any]:
    status, info = listing.status, listing.info
    left = "" if status.seconds_left is None else f"{duration(status.seconds_left)} left"
    facts: dict[str, Any] = {
        "run": listing.run.name,
        "state": ", ".join(filter(None, (status.state, progress_words(status), left))),
        "cause": status.message,
        "folder": listing.run.path,
    }
    if info:
        facts |= {
            "recipe": listing.command,
            "created": local_time(info.created),
            "seed": info.seed,
        }
    provenance = listing.run.provenance()
    match provenance.get("starts"):
        case [*_, dict() as latest]:
            facts |= {_label(key): value for key, value in flatten(latest).items()}
    folder = listing.run.plugins_folder
    facts["plug-ins"] = "\n".join(
        str(copy.path_in(Path(folder.name))) for copy in copies_in(folder)
    )
    facts["weights"] = provenance.get("resolved_weights") or ""
    fingerprints = flatten({"": provenance.get("fingerprints", "")})
    facts |= {f"{_label(key).split(' ')[-1]} hash": value for key, value in fingerprints.items()}
    return {key: value for key, value in facts.items() if value != ""}


def _label(key: str) -> str:
    return key.rpartition(".")[2].replace("_", " ")
