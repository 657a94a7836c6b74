"""ImageNet-R (Hendrycks et al., 2021): 100 base classes, then ten 10-way 5-shot sessions."""

import os
from pathlib import Path

import numpy as np
from pydantic import Field

from fscil_tui.components import BudgetKey
from fscil_tui.data.benchmark import Benchmark
from fscil_tui.data.facts import BenchmarkFacts
from fscil_tui.data.fetching.data_folders import DataFolders
from fscil_tui.data.fetching.local_copy import DatasetLayout, find_copy
from fscil_tui.data.images import class_folders
from fscil_tui.data.images.file_benchmark import RESOLUTION, Catalog, Split
from fscil_tui.data.images.originals import as_altered, is_resized
from fscil_tui.data.protocol import Layout, sessions_from_lists, standard_lists
from fscil_tui.data.source import DataSource
from fscil_tui.errors import InputError

LAYOUT = Layout(base_classes=100, way=10, shot=5, classes=200)
FACTS = BenchmarkFacts(
    "ImageNet-R",
    LAYOUT,
    test_images=6_000,
    protocol_from=("ASP", "SEC-Prompt"),
    other_names=("ImageNet-Rendition", "IN-R"),
)
IMAGES = 30_000
USUAL_SIDE = 224  # a copy whose images are mostly smaller than a ViT reads has been shrunk
KNOWN_IMAGE = "n02437616/graffiti_6.jpg"  # a shot of the first session
THE_COPY = "the copy with train/ and test/ that the README of github.com/DawnLIU35/FSCIL-ASP links"
ON_DISK = DatasetLayout(
    "ImageNet-R",
    ("imagenet-r", "imagenet_r"),
    lambda folder: any(os.path.isfile(folder / part / KNOWN_IMAGE) for part in ("train", "test")),
    f"images such as train/{KNOWN_IMAGE}",
)


class ImageNetR(DataSource):
    """ImageNet-R, in the split that ASP uses, with the shots that SEC-Prompt lists."""

    facts = FACTS

    resolution: BudgetKey[int] = Field(default=256, ge=8, le=2048, description=RESOLUTION)

    def read(self, folders: DataFolders) -> Benchmark:
        benchmark = read_catalog(folders).to_benchmark(self.name, self.resolution, folders)
        counts = len(benchmark.train_labels), len(benchmark.test_labels)
        is_whole = counts == (IMAGES - FACTS.test_images, FACTS.test_images)
        is_original = is_whole and not is_resized(benchmark, USUAL_SIDE)
        return benchmark if is_original else as_altered(benchmark)


def read_catalog(folders: DataFolders) -> Catalog:
    if (root := find_copy(ON_DISK, folders)) is None:
        raise InputError(f"{folders.searched(ON_DISK.description())}. Give --data {THE_COPY}")
    tree = class_folders.scan(root, depth=1)
    names = list(tree.train)
    if len(names) != LAYOUT.classes or list(tree.test) != names or not all(tree.test.values()):
        raise InputError(
            f"{root} should hold the same {LAYOUT.classes} classes in train/ and in test/. "
            f"ImageNet-R has no split of its own, so give --data {THE_COPY}"
        )
    files: dict[str, Path] = {}

    def split(by_class: class_folders.FilesByClass) -> Split:
        named = {f"{name}/{file.name}": file for name in names for file in by_class[name]}
        if both := named.keys() & files.keys():
            raise InputError(f"{root}: {min(both)} is in train/ and in test/")
        files.update(named)
        return Split.of({each: names.index(each.partition("/")[0]) for each in named})

    train, test = split(tree.train), split(tree.test)
    lists = standard_lists.read_lists("imagenet_r", folders)
    row_of = {name: row for row, name in enumerate(train.names)}
    wanted = f"in train/, so this is not {THE_COPY}"
    rows = [(str(root), np.flatnonzero(train.labels < LAYOUT.base_classes))]
    rows += [(str(each.path), each.rows(row_of, wanted)) for each in lists]
    sessions = sessions_from_lists(train.labels, rows, LAYOUT, names)
    is_standard = standard_lists.are_standard("imagenet_r", lists)
    return Catalog(root, files, names, train, sessions, test, is_standard)
