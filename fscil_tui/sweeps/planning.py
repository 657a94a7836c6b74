"""From a sweep's words to its cells and runs.

A run is known by all that decides its base training. So cells that differ only in their
incremental part meet in one run, and a repeated or widened sweep finds the runs that exist.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache

from fscil_tui.classifiers.on_images import ImageClassifier
from fscil_tui.data.fetching.data_folders import DataFolders
from fscil_tui.data.source import SEED_KEYS
from fscil_tui.errors import InputError
from fscil_tui.evaluation.options import EvalOptions
from fscil_tui.recipe.grid import MAX_CELLS, grid_cells, key_of
from fscil_tui.recipe.identity import Identity, classifier_code, digest, sweep_run_stem
from fscil_tui.recipe.idle_keys import is_idle
from fscil_tui.recipe.loading import load_recipe
from fscil_tui.recipe.reference_weights import without_reference_images
from fscil_tui.recipe.schema import REFERENCE, Recipe
from fscil_tui.runner.launching import Launch
from fscil_tui.setting import Setting
from fscil_tui.store import NewerFormatError, migration
from fscil_tui.store.names import check_name
from fscil_tui.store.records import EvalProtocol
from fscil_tui.store.store import Store
from fscil_tui.store.sweeps import Cell, Sweep
from fscil_tui.sweeps.reuse import StoredRuns
from fscil_tui.wording import counted

MAX_RUNS = 10_000


@dataclass(frozen=True)
class WantedCell:
    """A cell of a sweep or a row of a suite, before its runs are looked up."""

    reference: str
    overrides: Sequence[str]
    recipe: Recipe  # what those two resolve to
    values: dict[str, str]  # what the table calls it
    seeds: Sequence[int]


@dataclass(frozen=True)
class Plan:
    """A sweep, with what it takes to create each of its runs."""

    sweep: Sweep
    launches: dict[str, Launch]  # by the run's name
    altered: dict[str, Setting]  # of each run on an altered copy


def plan_sweep(
    store: Store,
    recipes: Sequence[str],
    words: Sequence[str],
    seeds: int,
    name: str | None,
    folders: DataFolders,
    draws: int | None = None,
) -> Plan:
    protocol = EvalProtocol(draws=EvalOptions(draws).draws)
    seed_words = [word for word in words if key_of(word) == "seed"]
    data_seed_words = [w for w in words if key_of(w) in SEED_KEYS and len(grid_cells([w])) > 1]
    grid = grid_cells([word for word in words if word not in (*seed_words, *data_seed_words)])
    first_seeds, data_seeds = grid_cells(seed_words), grid_cells(data_seed_words)
    check_size(recipes, len(grid), len(first_seeds), seeds, len(data_seeds))
    name = check_name(name or f"sweep-{digest([*recipes, *words])[:6]}")
    # Every cell is checked before any data is read.
    loaded = [(each, keys, load_recipe(each, keys)) for each in recipes for keys in grid]
    given = [load_recipe(recipes[0], [*grid[0], *word]).seed for word in first_seeds if word]
    varying = [index for index, values in enumerate(zip(*grid, strict=True)) if len({*values}) > 1]
    swept = [grid[0][index].partition("=")[0] for index in varying]
    for key in [*swept, *(["seed"] if seeds * len(first_seeds) > 1 else [])]:
        if all(is_idle(recipe, key) for _, _, recipe in loaded):
            raise InputError(_idle_words(key))
    cells = []
    for reference, keys, recipe in loaded:
        if draws and isinstance(recipe.incremental, ImageClassifier):
            raise InputError(
                f"{recipe.incremental.name} trains on images in each draw. Leave out --draws, and "
                f"afterwards run: fscil eval {name} --draws {draws}"
            )
        values = {"recipe": reference} if len(recipes) > 1 else {}
        values |= dict(keys[index].split("=", 1) for index in varying)
        own_seeds = [first + step for first in given or [recipe.seed] for step in range(seeds)]
        for more in data_seeds:
            drawn = load_recipe(reference, [*keys, *more]) if more else recipe
            cells.append(WantedCell(reference, [*keys, *more], drawn, values, own_seeds))
    plan = plan_cells(store, name, [*recipes, *words], cells, folders)
    plan.sweep.cells = _pooled(plan.sweep.cells, len(data_seeds))
    for cell in plan.sweep.cells:
        cell.protocol = protocol
    return plan


def plan_cells(
    store: Store,
    name: str,
    words: list[str],
    wanted: Sequence[WantedCell],
    folders: DataFolders,
    *,
    reuse_any: bool = False,
) -> Plan:
    """With `reuse_any`, a run of the same experiment serves, whatever its name and runtime."""
    stored, cells, launches, altered = StoredRuns(store), [], dict[str, Launch](), {}
    loaded: dict[object, tuple[Mapping[str, str], Setting]] = {}  # with each one's fingerprints
    for cell in _on_earlier_split(store, name, wanted):
        recipe, runs = cell.recipe, []
        if (data := (recipe.data.model_dump_json(), recipe.checkpoint == REFERENCE)) not in loaded:
            benchmark = without_reference_images(recipe, recipe.data.load(folders))
            loaded[data] = benchmark.fingerprints(), recipe.data.setting(benchmark)
        fingerprints, setting = loaded[data]
        identity = Identity.of(recipe, fingerprints)
        stem = sweep_run_stem(recipe, identity)
        launch = Launch(cell.reference, data_folder=folders.user, planned=identity.key)
        for seed in cell.seeds[:1] if is_idle(recipe, "seed") else cell.seeds:
            run = store.run(f"{stem}-s{seed}")
            if reuse_any or not run.path.exists():
                run = stored.find(recipe, identity, seed, any_run=reuse_any) or run
            if setting.altered:
                altered[run.name] = recipe.setting().but(altered=setting.altered)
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
    sweep = Sweep(name=name, words=words, seeds=len(wanted[0].seeds), cells=cells)
    return Plan(sweep, launches, altered)


def _pooled(cells: list[Cell], size: int) -> list[Cell]:
    """Each `size` cells in a row differ only in their class order and shots, and become one."""
    groups = (cells[start : start + size] for start in range(0, len(cells), size))
    return [
        group[0].model_copy(update={"runs": [run for cell in group for run in cell.runs]})
        for group in groups
    ]


def _idle_words(key: str) -> str:
    if key == "seed":
        return (
            "nothing here is trained or drawn at random, so every seed gives the same result. "
            "For the spread over shots, make one run and use `fscil eval RUN --draws 100`"
        )
    return f"{key} cannot change the result of these recipes, so every cell would be the same"


def _on_earlier_split(store: Store, name: str, cells: Sequence[WantedCell]) -> Iterator[WantedCell]:
    """A repeated sweep keeps the split of a folder that it began with, whatever the default."""
    earlier = (cell.runs[0] for each in store.sweeps() if each.name == name for cell in each.cells)
    is_shuffled = cache(
        lambda: any(migration.is_shuffled(store.run(each).path) for each in earlier)
    )
    for cell in cells:
        data = cell.recipe.data
        if data.name == "folder" and "split_rule" not in data.model_fields_set and is_shuffled():
            overrides = [*cell.overrides, "data.split_rule=shuffled"]
            cell = replace(cell, overrides=overrides, recipe=load_recipe(cell.reference, overrides))
        yield cell


def record_sweep(store: Store, sweep: Sweep) -> None:
    path = store.sweep_file(sweep.name)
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
    dropped = map(store.run, {*earlier.run_names} - {*sweep.run_names} if earlier else [])
    if any(run.result_numbers() and run.provenance().identity is None for run in dropped):
        raise InputError(
            f"the sweep {sweep.name!r} has finished runs that did not record their code and "
            f"weights, and they may not be today's. Show them with `fscil compare {sweep.name}`, "
            "or choose another --name to train anew"
        )
    path.parent.mkdir(parents=True, exist_ok=True)
    # What `eval` has added stays, for the runs that stay.
    added = [cell for cell in (earlier.cells if earlier else []) if cell.added is not None]
    kept = [cell for cell in added if {*cell.runs} <= {*sweep.run_names}]
    sweep.model_copy(update={"cells": [*sweep.cells, *kept]}).write(path)


def check_size(
    recipes: Sequence[str], cells: int, listed_seeds: int, seeds: int, data_seeds: int = 1
) -> None:
    if len(set(recipes)) < len(recipes):
        raise InputError("a recipe is repeated; keep one")
    if listed_seeds > 1 and seeds > 1:
        raise InputError("give either --seeds N or seed=A,B")
    cells, samples = cells * len(recipes), listed_seeds * seeds * data_seeds
    if cells > MAX_CELLS or cells * samples > MAX_RUNS:
        raise InputError(
            f"this makes {counted(cells, 'cell')} of {counted(samples, 'seed')}; "
            f"the limits are {MAX_CELLS:,} cells and {MAX_RUNS:,} runs; split the sweep"
        )
