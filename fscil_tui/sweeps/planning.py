"""From a sweep's words to its cells and runs.

A run is named after all that decides its base training. So cells that differ only in their
incremental part meet in one run, and a repeated or widened sweep finds the runs that exist.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from fscil_tui.data.folders import DataFolders
from fscil_tui.data.wording import counted
from fscil_tui.errors import InputError
from fscil_tui.recipe.grid import MAX_CELLS, grid_cells
from fscil_tui.recipe.identity import Identity, classifier_code, digest, sweep_run_stem
from fscil_tui.recipe.loading import load_recipe
from fscil_tui.recipe.schema import Recipe
from fscil_tui.runner.launching import Launch
from fscil_tui.store import NewerFormatError
from fscil_tui.store.store import Store, check_name
from fscil_tui.store.sweeps import Cell, Sweep, sweep_file
from fscil_tui.sweeps.adoption import StoredRuns, predates_code_records

MAX_RUNS = 10_000


@dataclass(frozen=True)
class WantedCell:
    reference: str
    overrides: Sequence[str]
    recipe: Recipe  # what those two resolve to
    values: dict[str, str]  # what the table calls it
    seeds: Sequence[int]


@dataclass(frozen=True)
class Plan:
    sweep: Sweep
    launches: dict[str, Launch]  # by the run's name
    unrecorded: dict[str, Identity]  # stored runs whose plug-ins' code is taken to be today's


def plan_sweep(
    store: Store,
    recipes: Sequence[str],
    words: Sequence[str],
    seeds: int,
    name: str | None,
    folders: DataFolders,
) -> Plan:
    seed_words = [word for word in words if word.partition("=")[0].strip() == "seed"]
    grid = grid_cells([word for word in words if word not in seed_words])
    first_seeds = grid_cells(seed_words)
    check_size(recipes, len(grid), len(first_seeds), seeds)
    name = check_name(name or f"sweep-{digest([*recipes, *words])[:6]}")
    # Every cell is checked before any data is read.
    loaded = [(each, keys, load_recipe(each, keys)) for each in recipes for keys in grid]
    given = [load_recipe(recipes[0], [*grid[0], *word]).seed for word in first_seeds if word]
    varying = [index for index, values in enumerate(zip(*grid, strict=True)) if len({*values}) > 1]
    cells = []
    for reference, keys, recipe in loaded:
        values = {"recipe": reference} if len(recipes) > 1 else {}
        values |= dict(keys[index].split("=", 1) for index in varying)
        own_seeds = [first + step for first in given or [recipe.seed] for step in range(seeds)]
        cells.append(WantedCell(reference, keys, recipe, values, own_seeds))
    return plan_cells(store, name, [*recipes, *words], cells, folders)


def plan_cells(
    store: Store,
    name: str,
    words: list[str],
    wanted: Sequence[WantedCell],
    folders: DataFolders,
    *,
    adopt_any: bool = False,
) -> Plan:
    """With `adopt_any`, a run of the same experiment serves, whatever its name and runtime."""
    stored, fingerprints = StoredRuns(store), dict[str, Mapping[str, str]]()
    cells, launches, unrecorded = [], dict[str, Launch](), {}
    for cell in wanted:
        recipe, runs = cell.recipe, []
        if (data := recipe.data.model_dump_json()) not in fingerprints:
            fingerprints[data] = recipe.data.load(folders).fingerprints()
        identity = Identity.of(recipe, fingerprints[data])
        stem = sweep_run_stem(recipe, fingerprints[data])
        earlier_stem = sweep_run_stem(recipe, fingerprints[data], code=False)
        launch = Launch(cell.reference, data_folder=folders.user, planned=identity.key)
        for seed in cell.seeds:
            run, earlier = store.run(f"{stem}-s{seed}"), store.run(f"{earlier_stem}-s{seed}")
            if adopt_any and (same := stored.same_experiment(recipe, identity, seed)):
                run = same[0]
            elif identity.code and not run.path.exists() and predates_code_records(earlier, recipe):
                run, unrecorded[earlier.name] = earlier, identity
            elif not run.path.exists():
                run = stored.moved_twin(recipe, identity, seed) or run
            overrides = [*cell.overrides, f"seed={seed}"]
            launches.setdefault(run.name, replace(launch, overrides=overrides, name=run.name))
            runs.append(run.name)
        cells.append(
            Cell(
                values=cell.values,
                incremental=recipe.incremental.model_dump(),
                classifier_code=classifier_code(recipe.incremental),
                runs=runs,
            )
        )
    sweep = Sweep(name=name, words=words, seeds=len(cells[0].runs), cells=cells)
    return Plan(sweep, launches, unrecorded)


def record_sweep(store: Store, sweep: Sweep) -> None:
    path = sweep_file(store, sweep.name)
    try:
        earlier = Sweep.read(path)
    except NewerFormatError:
        raise
    except InputError:
        earlier = None
    if earlier and earlier.words != sweep.words and {*earlier.run_names} & {*store.names()}:
        raise InputError(
            f"the sweep {sweep.name!r} exists, and is: {' '.join(earlier.words)}. Choose another "
            "--name; the runs that the two share will not be trained again"
        )
    path.parent.mkdir(parents=True, exist_ok=True)
    sweep.write(path)


def check_size(recipes: Sequence[str], cells: int, listed_seeds: int, seeds: int) -> None:
    if len(set(recipes)) < len(recipes):
        raise InputError("a recipe is repeated; keep one")
    if listed_seeds > 1 and seeds > 1:
        raise InputError("give either --seeds N or seed=A,B")
    cells *= len(recipes)
    if cells > MAX_CELLS or cells * listed_seeds * seeds > MAX_RUNS:
        raise InputError(
            f"this makes {counted(cells, 'cell')} of {counted(listed_seeds * seeds, 'seed')}; "
            f"the limits are {MAX_CELLS:,} cells and {MAX_RUNS:,} runs; split the sweep"
        )
