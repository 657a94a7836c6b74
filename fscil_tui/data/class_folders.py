"""Reading a tree with one folder for each class, as people really have it."""

import unicodedata
from dataclasses import dataclass
from pathlib import Path

from fscil_tui.data.catalog import image_files, is_clutter
from fscil_tui.errors import InputError

TRAIN_NAMES = ("train", "training")
TEST_NAMES = ("test", "testing", "val", "valid", "validation")  # the first one present is used

ByClass = dict[str, list[str]]


@dataclass(frozen=True)
class ClassFolders:
    """Images go by their path from the root, with forward slashes."""

    files: dict[str, Path]
    train: ByClass
    test: ByClass | None  # None if the tree has no split of its own


def normalised(text: str) -> str:
    """macOS stores accents decomposed, and Windows writes backslashes."""
    return unicodedata.normalize("NFC", text).replace("\\", "/")


def scan(root: Path) -> ClassFolders:
    if not root.is_dir():
        raise InputError(f"data.root: {root} is not a folder")
    top = root
    while len(inside := _subfolders(top)) == 1 and _subfolders(inside[0]):
        top = inside[0]  # an archive's wrapping folder, or a train/ with no test/
    by_name = {folder.name.lower(): folder for folder in inside}
    train = next((by_name[name] for name in TRAIN_NAMES if name in by_name), None)
    test = next((by_name[name] for name in TEST_NAMES if name in by_name), None)
    files: dict[str, Path] = {}

    def classes_in(split: Path) -> ByClass:
        classes = {}
        for folder in _subfolders(split):
            found = {normalised(f.relative_to(root).as_posix()): f for f in image_files(folder)}
            classes[normalised(folder.name)] = sorted(found)
            files.update(found)
        if not classes:
            raise InputError(f"{split} has no folders; it should hold one for each class")
        return dict(sorted(classes.items()))

    if train is None or not _holds_classes(train):  # a class may itself be called "train"
        return ClassFolders(files, classes_in(top), None)
    found = ClassFolders(files, classes_in(train), classes_in(test) if test else None)
    if found.test is not None and (unmatched := found.train.keys() ^ found.test.keys()):
        raise InputError(
            f"{train} and {test} should hold the same classes, but only one of them has "
            + ", ".join(sorted(unmatched)[:10])
        )
    return found


def _holds_classes(folder: Path) -> bool:
    return next(image_files(folder), folder).parent != folder  # its own images would come first


def _subfolders(folder: Path) -> list[Path]:
    return [each for each in folder.iterdir() if each.is_dir() and not is_clutter(each.name)]
