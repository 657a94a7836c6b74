"""Finding a started run's images and weights again after their folder has moved."""

from collections.abc import Callable, Iterator, Sequence
from itertools import product
from pathlib import Path
from typing import TypeVar

from fscil_tui.components import Component
from fscil_tui.data import DataSource
from fscil_tui.data.benchmark import Benchmark
from fscil_tui.errors import InputError
from fscil_tui.recipe.schema import Recipe

C = TypeVar("C", bound=Component)


def relocated(
    recipe: Recipe,
    images: str,
    named: Path | None,
    nearby: Sequence[Path],
    load: Callable[[DataSource], Benchmark],
) -> tuple[Recipe, Benchmark]:
    """Find the data with the fingerprint `images`, and return it and the recipe with its paths.

    `named` is --data: the moved folder itself, or any folder above it that moved with it. If no
    place has those images, the first that loads is returned, for the provenance to refuse.
    """
    folders = [named, named.parent, *nearby] if named else list(nearby)
    recipe, fallback, problem = with_weights_found(recipe, folders), None, None
    for source in _candidate_sources(recipe.data, named, folders):
        try:
            benchmark = load(source)
        except InputError as error:
            problem = problem or error
            continue
        found = recipe.model_copy(update={"data": source}), benchmark
        if not source.paths() or benchmark.fingerprints()["data"] == images:
            return found
        fallback = fallback or found
    if fallback:
        return fallback
    missing = ", ".join(str(path) for path in recipe.data.paths().values() if not path.exists())
    raise problem or InputError(
        f"{missing} is no longer there; if it has moved, give --data its new place"
    )


def with_weights_found(recipe: Recipe, folders: list[Path]) -> Recipe:
    """Point the backbone's and method's paths at where their files now are, if moved."""
    found = {k: _locate_moved_files(getattr(recipe, k), folders) for k in ("backbone", "method")}
    return recipe.model_copy(update=found)


def _candidate_sources(
    data: DataSource, named: Path | None, folders: list[Path]
) -> Iterator[DataSource]:
    places = {key: places_of(path, folders) for key, path in data.paths().items()}
    first = next(iter(places), None)
    if named and first and named not in places[first]:
        places[first].append(named)  # the images' own folder may have been renamed
    for choice in product(*places.values()):
        yield data.model_copy(update=dict(zip(places, map(str, choice), strict=True)))


def _locate_moved_files(component: C, folders: list[Path]) -> C:
    paths = component.paths().items()
    return component.model_copy(update={k: str([*places_of(p, folders), p][0]) for k, p in paths})


def places_of(old: Path, folders: list[Path], shortest_end: int = 1) -> list[Path]:
    """List the existing paths among `old` and its tails under each folder, longest tail first."""
    ends = [Path(*old.parts[start:]) for start in range(1, len(old.parts) - shortest_end + 1)]
    candidates = [old, *(folder / end for folder in folders for end in ends)]
    return [path for path in dict.fromkeys(candidates) if path.exists()]
