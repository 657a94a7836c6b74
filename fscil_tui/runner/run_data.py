"""Reading a run's data, shared between a process's runs and found again if it has moved."""

from functools import partial
from pathlib import Path
from weakref import WeakValueDictionary

from fscil_tui.data import DataSource
from fscil_tui.data.benchmark import Benchmark
from fscil_tui.data.fetching.data_folders import DataFolders
from fscil_tui.recipe.reference_weights import without_reference_images
from fscil_tui.recipe.schema import Recipe
from fscil_tui.runner.recorder import Recorder
from fscil_tui.runner.relocation import relocated
from fscil_tui.runner.stopping import StopRequest
from fscil_tui.store.run import Run
from fscil_tui.store.store import Store

# The data sets that this process's runs are using right now.
_LOADED: WeakValueDictionary[tuple[type, str, Path | None], Benchmark] = WeakValueDictionary()


def with_data(
    store: Store, run: Run, recipe: Recipe, recorder: Recorder, stop: StopRequest
) -> tuple[Recipe, Benchmark]:
    """Return the recipe and its benchmark. A resumed run's recipe gets its files' new paths."""

    def on_progress(file: str, received: int, total: int | None) -> None:
        stop.check()
        recorder.emit("progress", text=file, done=received, total=total, seconds_left=None)

    recorder.phase("data", f"reading {recipe.data.name}")
    folder, record = run.info().data_folder, run.provenance()
    named = Path(folder) if folder else None
    if named and not named.exists() and recipe.data.paths():
        named = None  # it has moved too, and the recipe does not need it
    folders = DataFolders(store.data_folder, named, on_progress, partial(recorder.phase, "data"))
    load = partial(_load_cached, folders=folders)
    if record.images is None:
        benchmark = load(recipe.data)
    else:
        recipe, benchmark = relocated(recipe, record.images, named, nearby_folders(store), load)
    return recipe, without_reference_images(recipe, benchmark)


def nearby_folders(store: Store) -> list[Path]:
    """List where to look for files that moved with the store."""
    return [store.path.parent, Path.cwd()]


def _load_cached(source: DataSource, folders: DataFolders) -> Benchmark:
    key = (type(source), source.model_dump_json(), folders.user)
    return _LOADED.get(key) or _LOADED.setdefault(key, source.load(folders))
