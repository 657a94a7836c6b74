"""Runs and sweeps as flat records, for JSON and for data frames."""

from collections import defaultdict
from typing import Any

from fscil_tui.recipe import yaml_text
from fscil_tui.recipe.grid import key_of
from fscil_tui.report.results.stored import cell_rows
from fscil_tui.store.listing import Listing
from fscil_tui.store.store import Store
from fscil_tui.store.sweeps import Sweep

_INFO_KEYS = ("method", "backbone", "seed", "overrides")


def listing_json(listing: Listing) -> dict[str, Any]:
    status = listing.status
    return {
        "run": listing.run.name,
        "state": status.state,
        "recipe": listing.recipe,
        "created": listing.created,
        "progress": 1.0 if status.state == "done" else status.progress,  # even if none trained
        **listing.headline(),
        "marks": list(map(str, listing.marks)),
        **listing.annotations.model_dump(exclude={"format"}),
    }


def run_records(store: Store) -> list[dict[str, Any]]:
    sweeps: dict[str, list[str]] = defaultdict(list)
    for sweep in store.sweeps():
        for name in sweep.run_names:
            sweeps[name].append(sweep.name)
    return [
        listing_json(listing)
        | {"dataset": listing.info and listing.info.setting.label()}
        | {key: getattr(listing.info, key, None) for key in _INFO_KEYS}
        | {"sweeps": sweeps[listing.run.name], "message": listing.status.message}
        for listing in map(Listing.of, store.runs())
    ]


def sweep_records(store: Store, sweep: Sweep) -> list[dict[str, Any]]:
    """Return a record for each seed of each cell of a sweep."""
    records, swept = [], {key_of(override) for override in sweep.words}
    for cell, rows in cell_rows(store, sweep, sweep.cells):
        values = {
            key: text if key == "recipe" else yaml_text.parse(text, key)
            for key, text in cell.values.items()
        }
        for origin in (row.origins[0] for row in rows):
            result = origin.result
            values |= {k: v for k, v in origin.data_seeds.items() if k in swept}
            place = {"seed": origin.info.seed, "run": origin.run.name, "result": origin.number}
            last_session = {
                "base": result.base_accuracy[-1],
                "novel": result.novel_accuracy[-1],
                "harmonic_mean": result.harmonic_mean[-1],
            }
            marks = list(map(str, result.marks))
            lists = {"accuracy": result.accuracy, "marks": marks, "warnings": result.warnings}
            summary = vars(result.summary)
            records.append({"sweep": sweep.name} | values | place | summary | last_session | lists)
    return records
