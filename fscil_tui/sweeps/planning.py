"""From a sweep's words to its cells and runs.

A run is named after all that decides its base training. So cells that differ only in their
incremental part meet in one run, and a repeated or widened sweep finds the runs that exist.
"""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from fscil_tui.data.folders import DataFolders
from fscil_tui.errors import InputError
from fscil_tui.recipe.grid import MAX_CELLS, grid_cells
from fscil_tui.recipe.loading import load_recipe
from fscil_tui.recipe.schema import Recipe
from fscil_tui.runner.launching import Launch
from fscil_tui.store import NewerFormatError
from fscil_tui.store.store import Store, check_name
from fscil_tui.store.sweeps import Cell, Sweep, sweep_file

MAX_RUNS = 10_000


@dataclass(frozen=True)
class Plan:
    sweep: Sweep
    launches: dict[str, Launch]  # by the run's name


def plan_sweep(
    recipes: Sequence[str], words: Sequence[str], seeds: int, name: str | None, folders: DataFolders
) -> Plan:
    seed_words = [word for word in words if word.partition("=")[0].strip() == "seed"]
    grid = grid_cells([word for word in words if word not in seed_words])
    first_seeds = grid_cells(seed_words)
    _check_size(recipes, len(grid), len(first_seeds), seeds)
    name = name or f"sweep-{_digest([*recipes, *words])[:6]}"
    check_name(name)
    # Every cell is checked before any data is read.
    loaded = [(each, keys, load_recipe(each, keys)) for each in recipes for keys in grid]
    given = [load_recipe(recipes[0], [*grid[0], *word]).seed for word in first_seeds if word]
    varying = [index for index, values in enumerate(zip(*grid, strict=True)) if len({*values}) > 1]
    data_fingerprints: dict[str, object] = {}
    cells, launches = [], dict[str, Launch]()
    for reference, keys, recipe in loaded:
        if (data := recipe.data.model_dump_json()) not in data_fingerprints:
            data_fingerprints[data] = recipe.data.load(folders).fingerprints()
        stem = (
            f"{recipe.data.name}-{recipe.method.name}-{_training(recipe, data_fingerprints[data])}"
        )
        launch, runs = Launch(reference, data_folder=folders.user), []
        for seed in (first + step for first in given or [recipe.seed] for step in range(seeds)):
            runs.append(run := f"{stem}-s{seed}")
            launches.setdefault(run, replace(launch, overrides=[*keys, f"seed={seed}"], name=run))
        values = {"recipe": reference} if len(recipes) > 1 else {}
        values |= dict(keys[index].split("=", 1) for index in varying)
        cells.append(Cell(values=values, incremental=recipe.incremental.model_dump(), runs=runs))
    sweep = Sweep(name=name, words=[*recipes, *words], seeds=len(cells[0].runs), cells=cells)
    return Plan(sweep, launches)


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


def _check_size(recipes: Sequence[str], cells: int, listed_seeds: int, seeds: int) -> None:
    if len(set(recipes)) < len(recipes):
        raise InputError("a recipe is repeated; keep one")
    if listed_seeds > 1 and seeds > 1:
        raise InputError("give either --seeds N or seed=A,B")
    cells *= len(recipes)
    if cells > MAX_CELLS or cells * listed_seeds * seeds > MAX_RUNS:
        raise InputError(
            f"this makes {cells:,} cells of {listed_seeds * seeds:,} seeds; the limits are "
            f"{MAX_CELLS:,} cells and {MAX_RUNS:,} runs; split the sweep"
        )


def _training(recipe: Recipe, data_fingerprints: object) -> str:
    """Defaults are left out, so that a later version's new keys rename nothing."""
    backbone = recipe.backbone
    keys = recipe.model_dump(exclude={"description", "seed", "incremental"}, exclude_defaults=True)
    paths = [
        v for k, v in keys["backbone"].items() if isinstance(v, str) and backbone.is_path(k, v)
    ]
    return _digest([keys, data_fingerprints, [_content(Path(path)) for path in paths]])[:10]


def _content(path: Path) -> list[str]:
    files = sorted(filter(Path.is_file, path.iterdir())) if path.is_dir() else [path]
    return [_file_digest(file, file.stat().st_mtime_ns) for file in files]


@cache
def _file_digest(path: Path, modified: int) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()
