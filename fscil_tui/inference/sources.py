"""Finding single images of a run again."""

import logging
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Literal

from PIL import Image

from fscil_tui.data.benchmark import Benchmark
from fscil_tui.data.images.decoding import UnreadableImageError, read_image
from fscil_tui.data.source import facts_of
from fscil_tui.errors import InputError
from fscil_tui.inference.original_data import check_unchanged, find_data, found_again
from fscil_tui.plugins.copies import component_names
from fscil_tui.recipe.stored import stored_layer
from fscil_tui.runner.run_data import nearby_folders
from fscil_tui.store.image_paths import ImagePaths
from fscil_tui.store.run import Run
from fscil_tui.store.store import Store
from fscil_tui.wording import printable

logger = logging.getLogger(__name__)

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
    """Names and opens a run's images. It reads the data set only for those without a file."""

    def __init__(self, store: Store, run: Run, data: Path | None) -> None:
        self._store, self._run, self._data = store, run, data
        self._paths = ImagePaths.of_run(run)
        self._folders = [*([data, data.parent] if data else []), *nearby_folders(store)]
        inputs = run.provenance().inputs
        self._pixel_range = inputs.pixel_range if inputs else None
        data_name = component_names(stored_layer(run.recipe_file).values).get("data")
        facts = facts_of(data_name or "")
        has_files = bool(data_name) and not (facts and facts.array_side)
        self._has_files = inputs.stretched if inputs else has_files

    def source(self, split: Split, row: int) -> Source:
        if recorded := getattr(self._paths, split).get(row):
            return Source(split, row, found_again(recorded, self._folders))
        if self._has_files and self._benchmark and self._benchmark.files:
            return Source(split, row, getattr(self._benchmark.files, split)[row])
        return Source(split, row, None)

    def picture(self, source: Source) -> Image.Image | None:
        if source.path:
            with suppress(UnreadableImageError):
                return read_image(source.path, self._pixel_range)
        elif self._benchmark:
            return Image.fromarray(getattr(self._benchmark, f"{source.split}_images")[source.row])
        return None

    @cached_property
    def _benchmark(self) -> Benchmark | None:
        try:
            check_unchanged(self._run, benchmark := find_data(self._store, self._run, self._data))
        except (InputError, OSError) as error:
            logger.warning("the images of %s are not at hand: %s", self._run.name, error)
            return None
        return benchmark
