"""Reading a run's data: shared with its neighbours, and the same as when it began."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from weakref import WeakValueDictionary

from fscil_tui.data import DataSource
from fscil_tui.data.benchmark import Benchmark
from fscil_tui.data.folders import DataFolders, OnProgress
from fscil_tui.errors import InputError
from fscil_tui.recipe.schema import Recipe
from fscil_tui.runner.recorder import Recorder
from fscil_tui.runner.relocation import relocated
from fscil_tui.store.run import Run
from fscil_tui.store.store import Store

# The data sets that this process's runs are using right now.
_LOADED: WeakValueDictionary[tuple[type, str, Path | None], Benchmark] = WeakValueDictionary()


def with_data(
    store: Store, run: Run, recipe: Recipe, recorder: Recorder, on_progress: OnProgress
) -> tuple[Recipe, Benchmark]:
    """A run that has started before may find its files in another place."""
    folder, images = run.info().data_folder, run.provenance().get("fingerprints", {}).get("data")
    named = Path(folder) if folder else None
    if named and not named.exists() and recipe.data.paths():
        named = None  # it has moved too, and the recipe does not need it
    folders = DataFolders(store.data_folder, named, on_progress, partial(recorder.phase, "data"))
    if images is None:
        return recipe, _shared(recipe.data, folders)
    return data_found_again(store, run, recipe, folders, images, recorder.warn)


def data_found_again(
    store: Store,
    run: Run,
    recipe: Recipe,
    folders: DataFolders,
    images: str,
    warn: Callable[[str], None],
) -> tuple[Recipe, Benchmark]:
    """`images` is the fingerprint of the data that the run began with."""
    load = partial(_shared, folders=folders)
    if was_begun_by_0_1(run):
        load = partial(_as_it_began, folders=folders, images=images, warn=warn)
    return relocated(recipe, images, folders.user, nearby_folders(store), load)


def nearby_folders(store: Store) -> list[Path]:
    """Where the files of a project that moved with its store are looked for."""
    return [store.path.parent, Path.cwd()]


def was_begun_by_0_1(run: Run) -> bool:
    match run.provenance().get("starts"):
        case [{"versions": {"fscil-tui": "0.1.0"}}, *_]:
            return True
    return False


def _as_it_began(
    source: DataSource, folders: DataFolders, images: str, warn: Callable[[str], None]
) -> Benchmark:
    """That version decoded transparent and deep images wrongly, and its runs must go on so."""
    with suppress(InputError):
        if (benchmark := _shared(source, folders)).fingerprints()["data"] == images:
            return benchmark
    with suppress(InputError):
        benchmark = source.load(replace(folders, decode_as_in_0_1=True))
        if benchmark.fingerprints()["data"] == images:
            warn("this run began with wrongly decoded images, and keeps them; a new run would not")
            return benchmark
    return _shared(source, folders)  # for its own error, or for the provenance to refuse


def _shared(source: DataSource, folders: DataFolders) -> Benchmark:
    key = (type(source), source.model_dump_json(), folders.user)
    return _LOADED.get(key) or _LOADED.setdefault(key, source.load(folders))
