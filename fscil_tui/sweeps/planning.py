"""Planning a sweep's cells and runs from its recipes and overrides.

Cells that differ only in their classifier meet in one run, and any stored run of the same
experiment serves. A run that has to be made takes its model from another where it can.
"""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from fscil_tui.classifiers.on_images import ImageClassifier
from fscil_tui.data.fetching.data_folders import DataFolders
from fscil_tui.data.images.originals import NOT_THE_ORIGINALS
from fscil_tui.data.source import SEED_KEYS, LastRead
from fscil_tui.errors import InputError
from fscil_tui.evaluation.finding import StoredRuns
from fscil_tui.evaluation.options import EvalOptions
from fscil_tui.evaluation.questions import earlier_sweep, varied_keys
from fscil_tui.migration.runs import kept_overrides
from fscil_tui.recipe.classifier_grid import classifier_cells
from fscil_tui.recipe.grid import MAX_CELLS, grid_cells, key_of
from fscil_tui.recipe.identity import (
    Identity,
    classifier_code,
    classifier_key,
    digest,
    sessions_on_images,
    sweep_run_stem,
)
from fscil_tui.recipe.idle_keys import Resolved, is_idle, refuse_idle_keys
from fscil_tui.recipe.layers import Tree
from fscil_tui.recipe.loading import load_recipe
from fscil_tui.recipe.reference_weights import checkpoint_path, without_reference_images
from fscil_tui.recipe.schema import REFERENCE, Recipe
from fscil_tui.runner.launching import Launch
from fscil_tui.runner.reuse import DataOutline, Work, model_recipe_key
from fscil_tui.store.names import check_name
from fscil_tui.store.store import Store
from fscil_tui.store.sweeps import Cell, Sweep, Training, by_key
from fscil_tui.sweeps.reuse import Source, Wanted, choose_sources
from fscil_tui.wording import counted

log = logging.getLogger(__name__)

MAX_RUNS = 10_000
ONLY_FOR_SHOW = {"previews", "checkpoint_seconds"}  # the runtime keys that change no bit
SEEDS_IN_VAIN = (
    "nothing here is trained or drawn at random, so every seed gives the same result. "
    "For the spread over shots, make one run and use `fscil eval RUN --draws 100`"
)

LoadedCell = tuple[str, list[str], Recipe]  # a recipe's name, the overrides, and what they give


@dataclass(frozen=True)
class WantedCell:
    """A cell of a sweep or a row of a suite, before its runs are looked up."""

    reference: str
    overrides: Sequence[str]
    recipe: Recipe  # what those two resolve to
    values: dict[str, str]  # what the table calls it
    seeds: Sequence[int]
    runtime: Tree  # the keys that a stored run must have to serve it


@dataclass(frozen=True)
class PlannedRun:
    launch: Launch
    recipe: Recipe  # but for its seed
    data: DataOutline
    model: str  # its identity
    source: Source | None = None

    @property
    def only_copies(self) -> bool:
        """Whether it needs no device, since it takes features and scores those."""
        on_images = isinstance(self.recipe.incremental, ImageClassifier)
        return bool(self.source and self.source.with_features) and not on_images


@dataclass(frozen=True)
class Plan:
    """A sweep and its runs by name. A run comes after the one whose model it takes."""

    sweep: Sweep
    runs: dict[str, PlannedRun]

    def on_altered_copy(self, cell: Cell) -> bool:
        return any(self.runs[name].data.setting.altered for name in cell.runs)


def plan_sweep(
    store: Store,
    recipes: Sequence[str],
    args: Sequence[str],
    seeds: int,
    name: str | None,
    folders: DataFolders,
    draws: int | None = None,
) -> Plan:
    protocol = EvalOptions(draws).protocol
    seed_args = [arg for arg in args if key_of(arg) == "seed"]
    data_seed_args = [a for a in args if key_of(a) in SEED_KEYS and len(grid_cells([a])) > 1]
    grid = classifier_cells([arg for arg in args if arg not in (*seed_args, *data_seed_args)])
    first_seeds, data_seeds = grid_cells(seed_args), grid_cells(data_seed_args)
    check_size(recipes, len(grid), len(first_seeds), seeds, len(data_seeds))
    name = check_name(name or f"sweep-{digest([*recipes, *args])[:6]}")
    # Every cell is checked before any data is read.
    sample = data_seeds[0]
    loaded = [
        (each, keys, load_recipe(each, [*keys, *sample])) for each in recipes for keys in grid
    ]
    given = [load_recipe(recipes[0], [*grid[0], *arg]).seed for arg in first_seeds if arg]
    swept = varied_keys(grid)
    _check_keys_apply(loaded, sample, swept, earlier_sweep(store, name))
    if seeds * len(first_seeds) > 1 and not any(recipe.uses_seed for _, _, recipe in loaded):
        raise InputError(SEEDS_IN_VAIN)
    loaded = _without_repeats(loaded, swept)
    wanted = []
    for reference, keys, recipe in loaded:
        if draws and isinstance(recipe.incremental, ImageClassifier):
            raise InputError(
                f"{recipe.incremental.name} trains on images in each draw. Leave out --draws, and "
                f"afterwards run: {store.command('eval', name, '--draws', str(draws))}"
            )
        values = {"recipe": reference} if len(recipes) > 1 else {}
        values |= _swept_values(recipe, keys, swept)
        own_seeds = [first + step for first in given or [recipe.seed] for step in range(seeds)]
        runtime = _runtime_that_matters(recipe, swept)
        for more in data_seeds:
            drawn = load_recipe(reference, [*keys, *more]) if more else recipe
            wanted.append(WantedCell(reference, [*keys, *more], drawn, values, own_seeds, runtime))
    cells, runs = plan_cells(store, name, wanted, folders)
    pooled: list[Cell] = []
    for start in range(0, len(cells), len(data_seeds)):  # these differ in class order and shots
        first, *_ = samples = cells[start : start + len(data_seeds)]
        trainings = {run: each for cell in samples for run, each in cell.trainings.items()}
        idle = set(swept) - set(first.values)  # no row is named after these
        applied = (arg for arg in loaded[len(pooled)][1] if key_of(arg) not in idle)
        overrides = [*applied, *data_seed_args]
        own = {"runs": [*trainings], "trainings": trainings, "overrides": overrides}
        pooled.append(first.model_copy(update=own | {"protocol": protocol}))
    return Plan(Sweep(name=name, words=[*recipes, *args], seeds=seeds, cells=pooled), runs)


def plan_cells(
    store: Store, name: str, wanted: Sequence[WantedCell], folders: DataFolders
) -> tuple[list[Cell], dict[str, PlannedRun]]:
    """Find or name each cell's runs. Return the cells, and the runs by name."""
    earlier = earlier_sweep(store, name)
    preferred = earlier.run_names if earlier else []
    stored, outlines, cells = StoredRuns(store), _Outlines(folders), []
    runs, needs = dict[str, PlannedRun](), dict[str, Wanted]()
    for cell in wanted:
        if kept := kept_overrides(cell.recipe, map(store.run, preferred)):
            overrides = [*cell.overrides, *kept]
            cell = replace(cell, overrides=overrides, recipe=load_recipe(cell.reference, overrides))
        recipe, trainings = cell.recipe, {}
        identity = Identity.of(recipe, (data := outlines.of(recipe)).fingerprints)
        stem, on_images = sweep_run_stem(recipe, identity), sessions_on_images(recipe.incremental)
        classifier = recipe.incremental.model_dump()
        for seed in cell.seeds if recipe.uses_seed else cell.seeds[:1]:
            training = Training(
                identity=identity.key,
                seed=seed,
                runtime=cell.runtime,
                on_images=digest(on_images) if on_images else None,
                own_name=f"{stem}-s{seed}",
            )
            run = stored.find(training, preferred, classifier_key(classifier))
            if run and run.name != training.own_name:
                training.created = run.info().created
            trainings[run_name := run.name if run else training.own_name] = training
            if run_name not in runs:
                launch = Launch(
                    cell.reference,
                    [*cell.overrides, f"seed={seed}"],
                    run_name,
                    data_folder=folders.user,
                    planned=identity.key,
                )
                work = Work.planned(recipe, identity, seed, data)
                runs[run_name] = PlannedRun(launch, recipe, data, work.model)
                needs[run_name] = Wanted(
                    work,
                    model_recipe_key(identity, seed),
                    recipe.runtime.model_dump(),
                    _runtime_that_matters(recipe) | cell.runtime,
                )
        cells.append(
            Cell(
                values=cell.values,
                recipe=cell.reference,
                overrides=list(cell.overrides),
                dataset=recipe.data.name,
                holds_out=bool(recipe.data.hold_out),
                incremental=classifier,
                classifier_code=classifier_code(recipe.incremental),
                runs=list(trainings),
                trainings=trainings,
            )
        )
    settings = (run.data.setting for run in runs.values())
    for dataset in sorted({each.dataset for each in settings if each.altered}):
        log.warning("%s: %s", dataset, NOT_THE_ORIGINALS)
    for run_name, source in choose_sources(store, needs).items():
        runs[run_name] = replace(runs.pop(run_name), source=source)
    return cells, runs


def check_size(
    recipes: Sequence[str], cells: int, listed_seeds: int, seeds: int, data_seeds: int = 1
) -> None:
    """Refuse too large a sweep. `listed_seeds` counts seed=A,B, and `seeds` is --seeds."""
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


class _Outlines:
    """Loads each data set that a plan needs once, and keeps its outline."""

    def __init__(self, folders: DataFolders) -> None:
        self._folders, self._last_read = folders, LastRead()
        self._known: dict[tuple[str, Path | None], DataOutline] = {}

    def of(self, recipe: Recipe) -> DataOutline:
        reference = checkpoint_path(recipe) if recipe.checkpoint == REFERENCE else None
        if (key := (recipe.data.model_dump_json(), reference)) not in self._known:
            benchmark = recipe.data.load(self._folders, self._last_read)
            benchmark = without_reference_images(recipe, benchmark)
            self._known[key] = DataOutline.of(recipe.data, benchmark)
        return self._known[key]


def _runtime_that_matters(recipe: Recipe, swept: Sequence[str] = ()) -> Tree:
    """Return the runtime keys that may affect the model, or all if the sweep varies one."""
    if any(key.partition(".")[0] == "runtime" for key in swept):
        return recipe.runtime.model_dump()
    unasked = set() if recipe.runtime.report_best_epoch else {"report_best_epoch"}
    return recipe.runtime.model_dump(exclude=ONLY_FOR_SHOW | unasked)


def _check_keys_apply(
    cells: list[LoadedCell], sample: list[str], swept: list[str], earlier: Sweep | None
) -> None:
    """Refuse keys that do nothing in any cell. A stored sweep goes on with those that it has."""
    known = {key_of(arg) for arg in earlier.words} if earlier else set()
    resolved = []
    for reference, overrides, recipe in cells:
        new = [arg for arg in (*overrides, *sample) if key_of(arg) not in known]
        resolved.append(Resolved(recipe, new, None if reference in known else reference))
    refuse_idle_keys(resolved)
    for key in (each for each in swept if each not in known):
        if key == "description" or all(is_idle(recipe, key) for _, _, recipe in cells):
            raise InputError(
                f"{key} cannot change the result of these recipes, so every cell would be the same"
            )


def _swept_values(recipe: Recipe, overrides: Sequence[str], swept: Sequence[str]) -> dict[str, str]:
    """Return a cell's values of the swept keys that apply to it."""
    values = by_key(overrides).items()
    return {key: value for key, value in values if key in swept and not is_idle(recipe, key)}


def _without_repeats(cells: list[LoadedCell], swept: Sequence[str]) -> list[LoadedCell]:
    """Keep the first of the cells that differ only in keys that do nothing in them."""
    kept: dict[object, LoadedCell] = {}
    for reference, overrides, recipe in cells:
        values = _swept_values(recipe, overrides, swept)
        kept.setdefault((reference, *values.items()), (reference, overrides, recipe))
    return list(kept.values())
