"""The classes that `teach` is given: their folders, and the order in which they arrive."""

import logging
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from fscil_tui.classifiers.interface import Floats
from fscil_tui.data.images.class_folders import (
    TRAIN_NAMES,
    AmbiguousLayoutError,
    ClassFolders,
    FilesByClass,
    scan,
)
from fscil_tui.data.images.scanning import normalised
from fscil_tui.data.protocol import BASE, Ints, class_rows
from fscil_tui.errors import InputError
from fscil_tui.inference.stored_result import StoredResult
from fscil_tui.store import FORMAT, check_format
from fscil_tui.store.npz_file import read_npz, write_npz
from fscil_tui.wording import first_few, printable

logger = logging.getLogger(__name__)

NO_DUPLICATE = -1
LARGEST_DISTANCE = 1e-4  # as a share of the features' length; another batch may round otherwise


@dataclass(frozen=True)
class NewClasses:
    """The files of the shots and the test images, checked before any image is read."""

    shots: FilesByClass  # of the new classes
    tests: FilesByClass  # of any classes, old or new
    warnings: list[str]

    @classmethod
    def read(cls, folder: Path, test_folder: Path | None, known: Sequence[str]) -> "NewClasses":
        """Scan the class folders. Without `test_folder`, any test split of `folder` is used."""
        inside = _path_within(folder, test_folder)
        trees = [tree := _scan(folder, inside, known, "FOLDER")]
        _check_shots(folder, tree)
        _check_new(folder, list(tree.train), known)
        tests, names = tree.test, {*known, *tree.train}
        if test_folder and not inside:
            trees.append(apart := _scan(test_folder, None, names, "--test"))
            tests = apart.test or apart.train
        warnings = [warning for each in trees for warning in each.passed_over.warnings()]
        for notice in filter(None, (each.passed_over.notice() for each in trees)):
            logger.warning(notice)
        if tree.unused:
            warnings.append(f"not used: {first_few(list(map(printable, tree.unused)))}")
        if unknown := [name for name in tests if name not in names]:
            warnings.append(f"not tested on, for being no class of the run: {first_few(unknown)}")
        tests = {name: files for name, files in tests.items() if files and name in names}
        if test_folder and tests.keys().isdisjoint(tree.train):
            raise InputError(
                f"--test {printable(test_folder)} has no images of a new class; it needs folders "
                f"with their names: {first_few(list(tree.train), 10)}"
            )
        return cls(tree.train, tests, warnings)


@dataclass(frozen=True)
class BenchmarkOrder:
    """The order of a benchmark's classes and shots, for teaching them to its base-only result.

    CTRL-FSCIL gives out its proxies, and draws its batches, in that order. A folder has lost it.
    """

    names: list[str]  # all of the benchmark's classes, by label
    features: Floats  # of the benchmark's shots, as are `labels`
    labels: Ints

    @classmethod
    def of(cls, stored: StoredResult) -> "BenchmarkOrder | None":
        """Return the order if the result is base-only, or was taught from one that is."""
        cached, path = stored.cached, stored.run.awaited_file
        if len(cached.class_names) > len(stored.class_names):
            shots = cached.train_sessions > BASE
            return cls(cached.class_names, cached.train_features[shots], cached.train_labels[shots])
        if not path.exists():
            return None
        arrays = read_npz(path)
        try:
            check_format(int(arrays["format"]), path)
            return cls(arrays["names"].tolist(), arrays["features"], arrays["labels"])
        except KeyError:
            raise InputError(f"{path} is damaged; delete it") from None

    def write(self, path: Path) -> None:
        write_npz(path, {"format": FORMAT, **vars(self)})

    def class_order(self, names: list[str]) -> list[str]:
        """Sort names into the benchmark's order, any others last."""
        ours = [name for name in self.names if name in names]
        return [*ours, *(name for name in names if name not in ours)]

    def shot_order(self, features: Floats, names: list[str]) -> Ints:
        """Return the rows that sort these shots into the benchmark's order, any others last."""
        labels = np.array([self.names.index(n) if n in self.names else -1 for n in names])
        places = duplicate_images(features, labels, self.features, self.labels)
        return np.argsort(np.where(places == NO_DUPLICATE, len(self.labels), places), kind="stable")


def duplicate_images(features: Floats, labels: Ints, others: Floats, other_labels: Ints) -> Ints:
    """Return each image's row in `others` with the same features and class, or NO_DUPLICATE."""
    found = np.full(len(labels), NO_DUPLICATE)
    for rows in class_rows(labels):
        if not len(candidates := np.flatnonzero(other_labels == labels[rows[0]])):
            continue
        ours, theirs = features[rows].astype(np.float64), others[candidates].astype(np.float64)
        nearest = (np.vecdot(theirs, theirs) - 2 * ours @ theirs.T).argmin(axis=1)
        distances = np.linalg.norm(ours - theirs[nearest], axis=1)
        is_same = distances <= LARGEST_DISTANCE * np.linalg.norm(ours, axis=1)
        found[rows[is_same]] = candidates[nearest[is_same]]
    return found


def _path_within(folder: Path, other: Path | None) -> str | None:
    if other is None or not other.is_dir() or folder.resolve() not in other.resolve().parents:
        return None
    return other.resolve().relative_to(folder.resolve()).as_posix()


def _scan(
    folder: Path, test_name: str | None, known: Collection[str], argument: str
) -> ClassFolders:
    try:
        return scan(folder, None, test_name, known)
    except AmbiguousLayoutError as error:
        raise InputError(
            f"{error}. As {argument}, give the folder that holds the classes, such as "
            f"{printable(error.example)}. If the outer ones are the classes, put each one's images "
            "directly into its folder"
        ) from None


def _check_shots(folder: Path, tree: ClassFolders) -> None:
    if empty := [name for name, files in tree.train.items() if not files]:
        raise InputError(
            f"{printable(folder)} has no images of {first_few(empty, 10)}; add some, or move "
            "those folders elsewhere"
        )
    # A single class is a fair session, so a lone folder need not be an archive's own.
    parent = next(iter(tree.folders.values())).parent
    if parent != folder and not tree.test and parent.name.lower() not in TRAIN_NAMES:
        raise InputError(
            f"{printable(parent)} may be one class, or may hold the classes "
            f"{first_few(list(tree.train))}. If it holds them, give it as FOLDER. If it is one "
            "class, put its images directly into it"
        )


def _check_new(folder: Path, names: list[str], known: Sequence[str]) -> None:
    """Refuse a class that the run has, also in another case, as macOS and Windows would."""
    by_spelling = {_casefolded(name): name for name in known}
    taken = [
        name if name in known else f"{name} (as {by_spelling[_casefolded(name)]})"
        for name in names
        if _casefolded(name) in by_spelling
    ]
    if taken:
        raise InputError(
            f"the run already has {'the class' if len(taken) == 1 else 'the classes'} "
            f"{first_few(taken, 10)}. A session only adds classes: take those out of "
            f"{printable(folder)}, or rename them if they are new ones"
        )


def _casefolded(name: str) -> str:
    return normalised(name).strip().casefold()
