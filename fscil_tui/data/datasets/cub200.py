"""CUB-200-2011 (Wah et al., 2011): 100 base classes, then ten 10-way 5-shot sessions."""

import os
from pathlib import Path

from pydantic import Field

from fscil_tui.components import BudgetKey
from fscil_tui.data.benchmark import Benchmark
from fscil_tui.data.facts import BenchmarkFacts
from fscil_tui.data.fetching.data_folders import DataFolders
from fscil_tui.data.fetching.download import Remote, download
from fscil_tui.data.fetching.local_copy import DatasetLayout, find_copy
from fscil_tui.data.images.file_benchmark import RESOLUTION, Catalog, Split
from fscil_tui.data.images.originals import as_altered, has_sizes
from fscil_tui.data.images.scanning import image_files
from fscil_tui.data.protocol import Layout, standard_lists
from fscil_tui.data.source import DataSource
from fscil_tui.errors import InputError

FOLDER = "CUB_200_2011"
ARCHIVE = Remote(
    "https://data.caltech.edu/records/65de6-vp158/files/CUB_200_2011.tgz",
    "md5",
    "97eceeb196236b17998738112f37df78",
)
LAYOUT = Layout(base_classes=100, way=10, shot=5, classes=200)
FACTS = BenchmarkFacts(
    "CUB-200",
    LAYOUT,
    test_images=5_794,
    protocol_from=("TOPIC",),
    largest_side=500,
    other_names=("CUB", "CUB-200-2011", "Caltech-UCSD Birds-200-2011"),
)
TABLES = ("classes", "images", "image_class_labels", "train_test_split")
# Heights and widths in the original archive. These are of base classes, so every copy has them.
ORIGINAL_SIZES = {
    "Black_Footed_Albatross_0001_796111.jpg": (223, 320),
    "Rhinoceros_Auklet_0026_797519.jpg": (280, 420),
    "Lazuli_Bunting_0040_14923.jpg": (453, 170),
    "Chuck_Will_Widow_0026_796963.jpg": (247, 350),
    "Northern_Flicker_0022_28952.jpg": (401, 500),
    "Vermilion_Flycatcher_0060_42293.jpg": (333, 500),
    "Boat_Tailed_Grackle_0066_33368.jpg": (429, 500),
}


def _holds_cub(folder: Path) -> bool:
    """Whether a folder has CUB's list files with 200 classes. Other bird sets use their names."""
    if not all(os.path.isfile(folder / f"{name}.txt") for name in TABLES):
        return False
    return len((folder / "classes.txt").read_bytes().strip().splitlines()) == LAYOUT.classes


ON_DISK = DatasetLayout("CUB-200-2011", (FOLDER,), _holds_cub, "its four list files")


class Cub200(DataSource):
    """CUB-200-2011: whole photos of birds, in the data set's own training and test split."""

    facts = FACTS

    resolution: BudgetKey[int] = Field(default=384, ge=8, le=2048, description=RESOLUTION)

    def read(self, folders: DataFolders) -> Benchmark:
        benchmark = read_catalog(folders).to_benchmark(self.name, self.resolution, folders)
        return benchmark if has_sizes(benchmark, ORIGINAL_SIZES) else as_altered(benchmark)


def read_catalog(folders: DataFolders) -> Catalog:
    root = find_copy(ON_DISK, folders) or _fetch(folders)
    classes, paths, labels, in_training = (_read_table(root / f"{name}.txt") for name in TABLES)
    label_of = {key: label for label, key in enumerate(classes)}
    agree = paths.keys() == labels.keys() == in_training.keys()
    if len(classes) != LAYOUT.classes or not agree or set(labels.values()) != set(classes):
        raise InputError(f"the list files in {root} disagree; restore them from the archive")

    def split(flag: str) -> Split:
        keys = [key for key in paths if in_training[key] == flag]
        return Split.of({standard_lists.file_name(paths[k]): label_of[labels[k]] for k in keys})

    train, test = split("1"), split("0")
    names = [name.partition(".")[2] or name for name in classes.values()]
    lists = standard_lists.read_lists("cub200", folders)
    sessions, standard = standard_lists.assign_by_file_name("cub200", lists, train, LAYOUT, names)
    files = {file.name: file for file in image_files(root / "images")}
    return Catalog(root, files, names, train, sessions, test, standard)


def _fetch(folders: DataFolders) -> Path:
    archive = folders.download_target(f"{FOLDER}.tgz")
    folders.announce_download(ON_DISK.description(), ARCHIVE.url, archive)
    hint = f"Try again, or give --data the folder that holds your {FOLDER}/"
    download(ARCHIVE, archive, folders.on_progress, hint)
    root = find_copy(ON_DISK, folders)
    assert root is not None
    return root


def _read_table(path: Path) -> dict[str, str]:
    table = {}
    for number, line in standard_lists.read_lines(path).items():
        if len(cells := line.split(maxsplit=1)) != 2:
            raise InputError(f"{path}, line {number}: expected an id and a value")
        table[cells[0]] = cells[1]
    return table
