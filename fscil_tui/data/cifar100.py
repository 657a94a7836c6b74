"""CIFAR-100 (Krizhevsky, 2009): 60 base classes, then eight 5-way 5-shot sessions."""

import pickle
import shutil
import tarfile
from pathlib import Path
from typing import Any

import numpy as np

from fscil_tui.data.benchmark import Benchmark, Images
from fscil_tui.data.download import Remote, download
from fscil_tui.data.folders import DataFolders, building
from fscil_tui.data.protocol import Ints, Layout, sessions_from_lists
from fscil_tui.data.session_lists import are_standard, read_lists
from fscil_tui.data.source import DataSource
from fscil_tui.errors import InputError

ARCHIVE = Remote(
    "https://www.cs.toronto.edu/~kriz/cifar-100-python.tar.gz",
    "md5",
    "eb9058c3a382ffc7106e4002c42a8d85",
)
FOLDER = "cifar-100-python"
LAYOUT = Layout(base_classes=60, way=5, shot=5, classes=100)


class Cifar100(DataSource):
    def read(self, folders: DataFolders) -> Benchmark:
        folder = folders.find(FOLDER) or _fetch(folders)
        lists = read_lists("cifar100", folders)
        names = _read_class_names(folder / "meta")
        train_images, train_labels = _read_split(folder / "train")
        test_images, test_labels = _read_split(folder / "test")
        row_of = {str(row): row for row in range(len(train_labels))}
        wanted = f"a row from 0 to {len(train_labels) - 1}"
        rows = [(str(each.path), each.rows(row_of, wanted)) for each in lists]
        sessions = sessions_from_lists(train_labels, rows, LAYOUT, names)
        return Benchmark(
            class_names=names,
            train_images=train_images,
            train_labels=train_labels,
            train_sessions=sessions,
            test_images=test_images,
            test_labels=test_labels,
            mean=(0.507, 0.487, 0.441),
            deviation=(0.267, 0.256, 0.276),
            standard_shots=are_standard("cifar100", lists),
        )

    def keep_copy(self, folders: DataFolders) -> None:
        folders.copy_into_store(folders.find(FOLDER), FOLDER)
        folders.copy_into_store(folders.find_lists("cifar100"), "index_list/cifar100")


def _fetch(folders: DataFolders) -> Path:
    target = folders.download_target(FOLDER)
    hint = f"Try again, or give --data the folder that holds your {FOLDER}/"
    with building(target) as scratch:
        archive = scratch / f"{FOLDER}.tar.gz"
        download(ARCHIVE, archive, folders.on_progress, hint)
        with tarfile.open(archive) as tar:
            for name in ("train", "test", "meta"):
                member = tar.extractfile(f"{FOLDER}/{name}")
                assert member is not None  # the digest pins the archive's content
                with (scratch / name).open("wb") as file:
                    shutil.copyfileobj(member, file)
        archive.unlink()
    return target


class _ArrayUnpickler(pickle.Unpickler):
    """Builds NumPy arrays and nothing else, so a pickle cannot run code."""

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
        raise _damaged(path, f"{type(error).__name__}: {error}") from None


def _damaged(path: Path, cause: str) -> InputError:
    return InputError(
        f"{path} is not CIFAR-100's file ({cause}). Remove {path.parent} to download it again, "
        "or give --data a whole copy"
    )


def _read_class_names(path: Path) -> list[str]:
    (names,) = _unpickle(path, "fine_label_names")
    if len(names) != LAYOUT.classes:
        raise _damaged(path, f"it names {len(names)} classes")
    return [str(name) for name in names]


def _read_split(path: Path) -> tuple[Images, Ints]:
    pixels, listed = _unpickle(path, "data", "fine_labels")
    pixels, labels = np.asarray(pixels), np.asarray(listed, dtype=np.int64)
    if pixels.dtype != np.uint8 or pixels.shape != (len(labels), 3 * 32 * 32):
        raise _damaged(path, f"its images are {pixels.dtype} of shape {pixels.shape}")
    if set(labels.tolist()) != set(range(LAYOUT.classes)):
        raise _damaged(path, f"its labels are not 0 to {LAYOUT.classes - 1}")
    return np.ascontiguousarray(pixels.reshape(-1, 3, 32, 32).transpose(0, 2, 3, 1)), labels
