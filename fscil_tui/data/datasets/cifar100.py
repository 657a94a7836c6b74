"""CIFAR-100 (Krizhevsky, 2009): 60 base classes, then eight 5-way 5-shot sessions."""

import os
import pickle
import shutil
import tarfile
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from fscil_tui.data.benchmark import Benchmark, Images, fingerprint
from fscil_tui.data.facts import BenchmarkFacts
from fscil_tui.data.fetching.data_folders import DataFolders, building
from fscil_tui.data.fetching.download import Remote, downloaded
from fscil_tui.data.fetching.local_copy import DatasetLayout, find_copy, folders_by_depth
from fscil_tui.data.images.originals import digest_in_any_order
from fscil_tui.data.protocol import BASE, Ints, Layout, sessions_from_lists
from fscil_tui.data.protocol.standard_lists import are_standard, read_lists
from fscil_tui.data.source import DataSource
from fscil_tui.errors import InputError
from fscil_tui.wording import printable

ARCHIVE = Remote(
    "https://www.cs.toronto.edu/~kriz/cifar-100-python.tar.gz",
    "md5",
    "eb9058c3a382ffc7106e4002c42a8d85",
)
FOLDER = "cifar-100-python"
LAYOUT = Layout(base_classes=60, way=5, shot=5, classes=100)
FACTS = BenchmarkFacts(
    "CIFAR-100",
    LAYOUT,
    test_images=10_000,
    protocol_from=("TOPIC",),
    mean=(0.507, 0.487, 0.441),
    std=(0.267, 0.256, 0.276),
    array_side=32,
)
FILES = ("train", "test", "meta")
ORIGINAL_IMAGES = "605286541af8c60f256b46e3255d8588"  # of the training, then the test images
ORIGINAL_SHOTS = "20e98d441c07f1a7"
ON_DISK = DatasetLayout(
    "CIFAR-100",
    (FOLDER,),
    lambda folder: all(os.path.isfile(folder / name) for name in FILES),
    "the files train, test and meta",
)


class Cifar100(DataSource):
    """CIFAR-100, read from its "Python version", whose rows the standard session lists name."""

    facts = FACTS

    def read(self, folders: DataFolders) -> Benchmark:
        folder = _find_or_fetch(folders)
        lists = read_lists("cifar100", folders)
        names = _read_class_names(folder / "meta")
        train_images, train_labels = _read_split(folder / "train")
        test_images, test_labels = _read_split(folder / "test")
        row_of = {str(row): row for row in range(len(train_labels))}
        wanted = f"a row from 0 to {len(train_labels) - 1}"
        rows = [(str(each.path), each.rows(row_of, wanted)) for each in lists]
        sessions = sessions_from_lists(train_labels, rows, LAYOUT, names)
        digests = digest_in_any_order(train_images, train_labels)
        digests += digest_in_any_order(test_images, test_labels)
        altered = None if digests == ORIGINAL_IMAGES else fingerprint(np.array(digests))
        # The lists name rows, so in a reordered copy they name other images.
        shots = digest_in_any_order(train_images[sessions > BASE], train_labels[sessions > BASE])
        is_reordered = not altered and shots != ORIGINAL_SHOTS
        return Benchmark(
            class_names=names,
            train_images=train_images,
            train_labels=train_labels,
            train_sessions=sessions,
            test_images=test_images,
            test_labels=test_labels,
            mean=FACTS.mean,
            deviation=FACTS.std,
            standard_shots=are_standard("cifar100", lists) and not is_reordered,
            altered=altered,
        )

    def keep_copy(self, folders: DataFolders) -> None:
        folders.copy_into_store(find_copy(ON_DISK, folders), FOLDER, only=FILES)
        folders.copy_into_store(folders.find_lists("cifar100"), "index_list/cifar100")


def _find_or_fetch(folders: DataFolders) -> Path:
    folder = find_copy(ON_DISK, folders)
    if folder is None:
        return _fetch(folders)
    if missing := [name for name in FILES if not (folder / name).is_file()]:
        if other := _find_other_format(folder):
            raise InputError(_other_format_message(other))
        raise InputError(
            f"{printable(folder)} lacks CIFAR-100's files {', '.join(missing)}. Restore them from "
            f"{ARCHIVE.file_name}, or give --data a whole copy"
        )
    return folder


def _fetch(folders: DataFolders) -> Path:
    given = folders.roots()[0]
    if folders.user is not None and (other := _find_other_format(given)):
        if other == given or "cifar" in given.name.lower():  # a download would land inside it
            hint = "Leave out --data to download the original"
            raise InputError(f"{_other_format_message(other)}. {hint}")
        folders.on_notice(_other_format_message(other))
    target = folders.download_target(FOLDER)
    folders.announce_download(ON_DISK.description(), ARCHIVE.url, target)
    hint = f"Try again, or give --data the folder that holds your {FOLDER}/"
    with (
        downloaded(ARCHIVE, target.parent, folders.on_progress, hint) as archive,
        building(target) as scratch,
        tarfile.open(archive) as tar,
    ):
        for name in FILES:
            member = tar.extractfile(f"{FOLDER}/{name}")
            assert member is not None  # the digest pins the archive's content
            with (scratch / name).open("wb") as file:
                shutil.copyfileobj(member, file)
    return target


def _find_other_format(root: Path) -> Path | None:
    """Find a folder with CIFAR-100 as class folders, or as Parquet files."""
    for folder in chain.from_iterable(folders_by_depth(root)):
        if any(os.path.isdir(split / "aquarium_fish") for split in (folder, folder / "train")):
            return folder
        path_from_root = folder.relative_to(root.parent).as_posix()
        if "cifar" in path_from_root.lower() and any(folder.glob("*.parquet")):
            return folder
    return None


def _other_format_message(folder: Path) -> str:
    return (
        f"{printable(folder)} holds CIFAR-100 in another form than {FOLDER}/, whose rows the "
        "standard shots name, so those cannot be identified. As one folder of images for each "
        "class, it runs with other shots: data.name=folder data.root=FOLDER data.base_classes=60"
    )


class _ArrayUnpickler(pickle.Unpickler):
    """Builds only NumPy arrays, so a pickle cannot run code."""

    def find_class(self, module: str, name: str) -> Any:
        if (module, name) in (("numpy", "ndarray"), ("numpy", "dtype")):
            return getattr(np, name)
        if module in ("numpy.core.multiarray", "numpy._core.multiarray") and name == "_reconstruct":
            return np.empty(0).__reduce__()[0]
        raise pickle.UnpicklingError(f"it asks for {module}.{name}, which CIFAR-100 never does")


def _unpickle(path: Path, *keys: str) -> list[Any]:
    try:
        with path.open("rb") as file:
            content = _ArrayUnpickler(file, encoding="latin1").load()
        return [content[key] for key in keys]
    except Exception as error:  # a damaged pickle can raise nearly anything
        raise _damaged_file_error(path, f"{type(error).__name__}: {error}") from None


def _damaged_file_error(path: Path, cause: str) -> InputError:
    return InputError(
        f"{path} is not CIFAR-100's file ({cause}). Restore it from {ARCHIVE.file_name}, or give "
        "--data a whole copy"
    )


def _read_class_names(path: Path) -> list[str]:
    (names,) = _unpickle(path, "fine_label_names")
    if len(names) != LAYOUT.classes:
        raise _damaged_file_error(path, f"it names {len(names)} classes")
    return [str(name) for name in names]


def _read_split(path: Path) -> tuple[Images, Ints]:
    pixels, listed = _unpickle(path, "data", "fine_labels")
    pixels, labels = np.asarray(pixels), np.asarray(listed, dtype=np.int64)
    if pixels.dtype != np.uint8 or pixels.shape != (len(labels), 3 * 32 * 32):
        raise _damaged_file_error(path, f"its images are {pixels.dtype} of shape {pixels.shape}")
    if set(labels.tolist()) != set(range(LAYOUT.classes)):
        raise _damaged_file_error(path, f"its labels are not 0 to {LAYOUT.classes - 1}")
    return np.ascontiguousarray(pixels.reshape(-1, 3, 32, 32).transpose(0, 2, 3, 1)), labels
