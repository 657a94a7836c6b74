"""Finding a run's images again, to name them and to look at them."""

from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Literal

from PIL import Image

from fscil_tui.data.benchmark import Benchmark
from fscil_tui.data.decoding import UnreadableImageError, read_image
from fscil_tui.data.folders import DataFolders
from fscil_tui.data.wording import printable
from fscil_tui.errors import InputError
from fscil_tui.evaluation.run_plugins import component_names, require_plugins
from fscil_tui.inference.images import ARRAY_DATA
from fscil_tui.inference.learned import Warn
from fscil_tui.recipe.stored import data_recipe, stored_layer
from fscil_tui.runner.relocation import places_of
from fscil_tui.runner.run_data import data_found_again, nearby_folders
from fscil_tui.store.image_paths import ImagePaths
from fscil_tui.store.run import Run
from fscil_tui.store.store import Store

Split = Literal["train", "test"]


@dataclass(frozen=True)
class Source:
    """One of a run's images."""

    split: Split
    row: int  # its id in features.h5
    path: Path | None

    @property
    def label(self) -> str:
        if self.path is None:
            return f"{self.split} row {self.row}"
        here = Path.cwd()
        return printable(self.path.relative_to(here) if here in self.path.parents else self.path)

    @property
    def short_label(self) -> str:
        return printable(self.path.name) if self.path else self.label


class ImageFinder:
    """The data set is read only for an image whose file the run has not recorded."""

    def __init__(self, store: Store, run: Run, data: Path | None, warn: Warn) -> None:
        self._store, self._run, self._data, self._warn = store, run, data, warn
        self._paths, self._stored = ImagePaths.of_run(run), stored_layer(run.recipe_file)
        self._folders = [*([data, data.parent] if data else []), *nearby_folders(store)]
        inputs = run.provenance().get("inputs") or {}
        self._pixel_range = inputs.get("pixel_range")
        self._data_name = component_names(self._stored.values).get("data")
        self._has_files = inputs.get("stretched", self._data_name not in (None, *ARRAY_DATA))

    def source(self, split: Split, row: int) -> Source:
        if recorded := getattr(self._paths, split).get(row):
            # A moved file must at least still lie in its class's folder.
            places = places_of(Path(recorded), self._folders, shortest_end=2)
            return Source(split, row, places[0] if places else Path(recorded))
        if self._has_files and self._benchmark and self._benchmark.files:
            return Source(split, row, getattr(self._benchmark.files, split)[row])
        return Source(split, row, None)

    def picture(self, source: Source) -> Image.Image | None:
        """None if it is no longer there."""
        if source.path:
            with suppress(UnreadableImageError):
                return read_image(source.path, self._pixel_range)
        elif self._benchmark:
            return Image.fromarray(getattr(self._benchmark, f"{source.split}_images")[source.row])
        return None

    @cached_property
    def _benchmark(self) -> Benchmark | None:
        try:
            return self._read_benchmark()
        except (InputError, OSError) as error:
            self._warn(f"the images of {self._run.name} are not at hand: {error}")
            return None

    def _read_benchmark(self) -> Benchmark:
        run, info = self._run, self._run.info()
        if info.imported:
            raise InputError("it holds imported features")
        require_plugins(run, {"data": str(self._data_name)})
        named = self._data
        if named is None and info.data_folder and Path(info.data_folder).exists():
            named = Path(info.data_folder)
        folders = DataFolders(self._store.data_folder, named, may_download=False)
        images = run.provenance().get("fingerprints", {}).get("data", "")
        _, benchmark = data_found_again(
            self._store, run, data_recipe(self._stored), folders, images, lambda text: None
        )
        if benchmark.fingerprints()["data"] != images:
            raise InputError("its data set has changed; give --data the folder that it began with")
        return benchmark
