"""miniImageNet (Vinyals et al., 2016): 60 base classes, then eight 5-way 5-shot sessions."""

import csv
import os
import re
from itertools import islice
from pathlib import Path

from pydantic import Field

from fscil_tui.components import BudgetKey
from fscil_tui.data.benchmark import Benchmark
from fscil_tui.data.facts import BenchmarkFacts
from fscil_tui.data.fetching.data_folders import DataFolders
from fscil_tui.data.fetching.local_copy import DatasetLayout, find_copy
from fscil_tui.data.images.file_benchmark import RESOLUTION, Catalog, Split
from fscil_tui.data.images.originals import as_altered, is_resized
from fscil_tui.data.images.scanning import IMAGE_SUFFIXES, image_files
from fscil_tui.data.protocol import Layout, standard_lists
from fscil_tui.data.source import DataSource
from fscil_tui.errors import InputError

FOLDERS = ("miniimagenet", "mini_imagenet", "mini-imagenet")
LAYOUT = Layout(base_classes=60, way=5, shot=5, classes=100)
FACTS = BenchmarkFacts(
    "miniImageNet", LAYOUT, test_images=10_000, protocol_from=("TOPIC",), part_of_imagenet=True
)
KNOWN_CLASS, KNOWN_IMAGE = "n01532829", "n0153282900000792.jpg"  # of the base session
USUAL_SIDE = 260  # ImageNet's photos come in all sizes, and most have a longer short side


def _holds_mini_imagenet(folder: Path) -> bool:
    if any(os.path.isdir(folder / name) for name in FOLDERS):
        return False  # it only wraps the real one
    if folder.name.lower().startswith(FOLDERS):  # then its images may lie at any depth
        return any(re.match(r"n\d{16}\.", file.name) for file in islice(image_files(folder), 100))
    places = ("", "images", KNOWN_CLASS, f"images/{KNOWN_CLASS}", f"train/{KNOWN_CLASS}")
    return any(os.path.isfile(folder / place / KNOWN_IMAGE) for place in places)


ON_DISK = DatasetLayout(
    "miniImageNet", FOLDERS, _holds_mini_imagenet, f"images such as {KNOWN_IMAGE}"
)


class MiniImageNet(DataSource):
    """miniImageNet, read from the user's copy.

    Images are found by file name, wherever they lie in its folder.
    """

    facts = FACTS

    resolution: BudgetKey[int] = Field(default=224, ge=8, le=2048, description=RESOLUTION)

    def read(self, folders: DataFolders) -> Benchmark:
        benchmark = read_catalog(folders).to_benchmark(self.name, self.resolution, folders)
        return as_altered(benchmark) if is_resized(benchmark, USUAL_SIDE) else benchmark


def read_catalog(folders: DataFolders) -> Catalog:
    root = find_copy(ON_DISK, folders)
    if root is None:
        raise InputError(
            f"{folders.searched(ON_DISK.description())}. It cannot be downloaded, under ImageNet's "
            "terms. Give --data your copy; the README of "
            "github.com/icoz69/CEC-CVPR2021 points to the usual copy"
        )
    lists = standard_lists.read_lists("mini_imagenet", folders)
    beside_lists = lists[0].path.parent
    places = (beside_lists, root / "split", root)
    place = next((each for each in places if (each / "train.csv").is_file()), None)
    if place is None:
        raise InputError(f"train.csv and test.csv are missing. {_csv_hint(beside_lists)}")
    train, test = _read_csv(place / "train.csv"), _read_csv(place / "test.csv")
    class_names = sorted(set(train.values()))
    if len(class_names) != LAYOUT.classes or set(test.values()) != set(class_names):
        raise InputError(
            f"{place} has the wrong CSVs: train.csv names {len(class_names)} classes and test.csv "
            f"{len(set(test.values()))}, where FSCIL has the same 100 in both. (The few-shot "
            f"download's own CSVs split them 64/16/20.) {_csv_hint(beside_lists)}"
        )
    if both := train.keys() & test.keys():
        raise InputError(f"{place}: {min(both)} is in train.csv and in test.csv")
    label_of = {name: label for label, name in enumerate(class_names)}
    train_split, test_split = (
        Split.of({file: label_of[name] for file, name in rows.items()}) for rows in (train, test)
    )
    sessions, standard = standard_lists.assign_by_file_name(
        "mini_imagenet", lists, train_split, LAYOUT, class_names
    )
    files = {file.name: file for file in image_files(root)}
    return Catalog(root, files, class_names, train_split, sessions, test_split, standard)


def _csv_hint(folder: Path) -> str:
    return f"Copy both from the CEC repository's data/index_list/mini_imagenet to {folder}"


def _read_csv(path: Path) -> dict[str, str]:
    """Map each file name to the class in the cell beside it, skipping any header lines."""
    rows: dict[str, str] = {}
    for number, line in standard_lists.read_lines(path).items():
        (raw,) = csv.reader([line.replace(";", ",").replace("\t", ",")], skipinitialspace=True)
        cells = list(filter(None, map(str.strip, raw)))
        image_columns = [n for n, cell in enumerate(cells) if cell.lower().endswith(IMAGE_SUFFIXES)]
        if image_columns and len(cells) > 1:
            at = image_columns[0]
            label = cells[at + 1] if at + 1 < len(cells) else cells[at - 1]
            rows[standard_lists.file_name(cells[at])] = label
        elif image_columns or (rows and cells):
            raise InputError(f"{path}, line {number}: expected 'filename,label', not {line[:60]!r}")
    if not rows:
        raise InputError(f"{path} names no image. {_csv_hint(path.parent)}")
    return rows
