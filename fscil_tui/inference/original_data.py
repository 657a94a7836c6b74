"""Reading a finished run's data set again, and adding the images that were taught to it."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, cast

import numpy as np

from fscil_tui.data.benchmark import Benchmark, Images, Selection, Sizes, pixel_digest
from fscil_tui.data.fetching.data_folders import DataFolders
from fscil_tui.data.images.decoding import UnreadableImageError, read_image
from fscil_tui.data.protocol import Ints
from fscil_tui.errors import InputError
from fscil_tui.inference.images import Decoded, decode, inputs_of
from fscil_tui.plugins.copies import component_names, require_plugins
from fscil_tui.recipe.stored import data_recipe, stored_layer, training_recipe
from fscil_tui.runner.relocation import places_of, relocated
from fscil_tui.runner.run_data import nearby_folders
from fscil_tui.store.features import FeatureSet, read_features
from fscil_tui.store.image_paths import ImagePaths
from fscil_tui.store.run import Run
from fscil_tui.store.store import Store


def find_data(store: Store, run: Run, data: Path | None) -> Benchmark:
    """Load the run's data set as it is today, without downloading. `data` is --data."""
    info, stored = run.info(), stored_layer(run.recipe_file)
    if info.imported:
        raise InputError("it holds imported features")
    require_plugins(run, {"data": component_names(stored.values)["data"]})
    if data is None and info.data_folder and Path(info.data_folder).exists():
        data = Path(info.data_folder)
    folders = DataFolders(store.data_folder, data, may_download=False)
    images = run.provenance().images or ""
    nearby = nearby_folders(store)
    return relocated(data_recipe(stored), images, data, nearby, lambda each: each.load(folders))[1]


def check_unchanged(run: Run, benchmark: Benchmark) -> None:
    if benchmark.fingerprints()["data"] != run.provenance().images:
        raise InputError("its data set has changed; give --data the folder that it began with")


def found_again(recorded: str, folders: list[Path]) -> Path:
    """Return where a file is now. One that has moved must still lie in its class's folder."""
    return next(iter(places_of(Path(recorded), folders, shortest_end=2)), Path(recorded))


def images_behind(
    features: FeatureSet, store: Store, run: Run, data: Path | None, new: ImagePaths | None
) -> Benchmark:
    """Load the images that the ids of `features` index. `new` are being taught now."""
    check_unchanged(run, images := find_data(store, run, data))
    shape, taught = inputs_of(store, run), _taught_files(store, run)
    new = new or ImagePaths()
    keep_aspect = training_recipe(stored_layer(run.recipe_file)).transform.test_keep_aspect

    def read(files: Mapping[int, str], ids: Ints) -> dict[int, Decoded]:
        decoded = {}
        for row in sorted(files.keys() & ids.tolist()):
            image = decode(Path(files[row]), shape, keep_aspect=keep_aspect)
            if isinstance(image, UnreadableImageError):
                raise InputError(f"an image that was taught cannot be read: {image}")
            decoded[row] = image
        return decoded

    if shots := read(taught.train | new.train, features.train_ids):
        pixels, sizes = _add_taught_images(images.train_images, images.train_sizes, shots)
        labels = np.zeros(len(pixels), dtype=np.int64)
        labels[features.train_ids] = features.train_labels
        images = replace(images, train_images=pixels, train_sizes=sizes, train_labels=labels)
    if tests := read(taught.test | new.test, features.test_ids):
        pixels, sizes = _add_taught_images(images.test_images, images.test_sizes, tests)
        images = replace(images, test_images=pixels, test_sizes=sizes)
    return images


def with_digests(features: FeatureSet, store: Store, run: Run, data: Path | None) -> FeatureSet:
    """Return the features with the pixel digests of their images, which are read again."""
    check_unchanged(run, benchmark := find_data(store, run, data))
    taught, pixel_range = _taught_files(store, run), inputs_of(store, run).pixel_range

    def of_split(own: Ints, files: Mapping[int, str], ids: Ints) -> Ints:
        digests = dict(enumerate(own.tolist()))
        for row, file in files.items():
            digests[row] = pixel_digest(np.asarray(read_image(Path(file), pixel_range)))
        return np.array([digests[row] for row in ids.tolist()], dtype=np.int64)

    train, test = benchmark.digests
    return replace(
        features,
        train_digests=of_split(train, taught.train, features.train_ids),
        test_digests=of_split(test, taught.test, features.test_ids),
    )


def _taught_files(store: Store, run: Run) -> ImagePaths:
    """Return today's paths of the images that `teach` added to a run, which have the last ids."""
    if not (lessons := run.provenance().lessons):
        return ImagePaths()
    paths, folders = ImagePaths.of_run(run), nearby_folders(store)
    own = read_features(run.features_file, only_labels=True)

    def last_files(files: dict[int, str], ids: Ints, count: int) -> dict[int, Path]:
        first = ids.max() + 1 - count
        rows = ids[ids >= first].tolist()
        if not files.keys() >= set(rows):
            raise InputError(f"{run.images_file} is gone or damaged; restore it from a copy")
        return {row: found_again(files[row], folders) for row in rows}

    return ImagePaths().extended(
        last_files(paths.train, own.train_ids, sum(lesson.shots for lesson in lessons)),
        last_files(paths.test, own.test_ids, sum(lesson.test_images for lesson in lessons)),
    )


class _OverlaidImages:
    """An array of images with some rows added or replaced, without copying a large memory map."""

    def __init__(self, images: Images, overlay: Mapping[int, Images]) -> None:
        self._images, self._overlay = images, overlay
        self.shape = (max(len(images), max(overlay) + 1), *images.shape[1:])

    def __len__(self) -> int:
        return int(self.shape[0])

    def __getitem__(self, rows: Any) -> Any:
        if np.ndim(rows):
            return np.stack([self[row] for row in rows])
        return self._overlay[rows] if rows in self._overlay else self._images[rows]


def _add_taught_images(
    images: Images, sizes: Sizes | None, taught: Mapping[int, Decoded]
) -> tuple[Images, Sizes]:
    overlaid = _OverlaidImages(images, {row: each.pixels for row, each in taught.items()})
    all_sizes = np.ones((len(overlaid), 2))
    all_sizes[: len(images)] = Selection.of(images, sizes, np.arange(len(images))).sizes
    all_sizes[list(taught)] = [each.size for each in taught.values()]
    return cast(Images, overlaid), all_sizes
