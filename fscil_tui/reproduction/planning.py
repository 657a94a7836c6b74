"""Planning a suite as a sweep, with a cell for each row."""

from collections.abc import Sequence

from fscil_tui.data.fetching.data_folders import DataFolders
from fscil_tui.recipe.grid import key_of
from fscil_tui.reproduction.suite import Suite, SuiteRow
from fscil_tui.store.names import check_name
from fscil_tui.store.store import Store
from fscil_tui.store.sweeps import Sweep
from fscil_tui.sweeps.planning import ONLY_FOR_SHOW, Plan, WantedCell, check_size, plan_cells


def plan_suite(
    store: Store, suite: Suite, rows: Sequence[SuiteRow], seeds: int, folders: DataFolders
) -> Plan:
    check_size([suite.name], len(rows), 1, seeds)
    name, wanted = check_name(f"reproduce-{suite.name}"), []
    for row in rows:
        own_seeds = range(row.recipe.seed, row.recipe.seed + seeds)
        # A paper names no runtime, so any will do unless the row asks for one.
        runtime = row.recipe.runtime.model_dump(exclude_defaults=True, exclude=ONLY_FOR_SHOW)
        overrides, values = without_seed(row.overrides), {"row": row.label}
        wanted.append(WantedCell(row.reference, overrides, row.recipe, values, own_seeds, runtime))
    cells, runs = plan_cells(store, name, wanted, folders)
    for cell, row in zip(cells, rows, strict=True):
        cell.parts = row.parts
    command, source = ["reproduce", suite.name], suite.reference
    sweep = Sweep(name=name, kind="suite", words=command, source=source, seeds=seeds, cells=cells)
    return Plan(sweep, runs)


def without_seed(overrides: Sequence[str]) -> list[str]:
    return [override for override in overrides if key_of(override) != "seed"]
