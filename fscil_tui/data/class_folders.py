"""Finding the training and the test images in a tree of class folders, as people really have it."""

import re
from dataclasses import dataclass, field
from pathlib import Path

from fscil_tui.data.listing import (
    Listing,
    broken_links,
    image_files,
    images_directly_in,
    list_classes,
    normalised,
    subfolders,
)
from fscil_tui.data.wording import first_few, printable
from fscil_tui.errors import InputError

TRAIN_NAMES = ("train", "training")
TEST_NAMES = ("test", "testing", "val", "valid", "validation")  # the first one present is used
_SPLIT_WORD = re.compile(r"(?<![a-z])(train|test|val|eval|dev)")

ByClass = dict[str, list[str]]


@dataclass(frozen=True)
class ClassFolders:
    """The images found in a tree of class folders.

    Each goes by its path from the root, with forward slashes.
    """

    files: dict[str, Path]
    train: ByClass
    test: ByClass | None  # None if the tree has no split of its own
    warnings: list[str] = field(default_factory=list)


def scan(root: Path, train_name: str | None = None, test_name: str | None = None) -> ClassFolders:
    """The names are `data.train_folder` and `data.test_folder`. Without them, usual ones count."""
    if not root.is_dir():
        raise InputError(f"data.root: {printable(root)} is not a folder")
    levels = _wrapping(root, train_name)
    train, test, warnings = _splits(levels[-1], train_name, test_name)
    for level in levels:
        if level != train:
            warnings += Listing({}, images_directly_in(level), broken_links(level)).warnings()
    files: dict[str, Path] = {}

    def classes_in(split: Path) -> ByClass:
        listing, classes = list_classes(split), {}
        if not listing.classes:
            raise InputError(
                f"{printable(split)} has no folders; it should hold one for each class"
            )
        warnings.extend(listing.warnings())
        for name, paths in listing.classes.items():
            found = {printable(normalised(p.relative_to(root).as_posix())): p for p in paths}
            classes[name] = list(found)
            files.update(found)
        return classes

    train_classes = classes_in(train)
    if test is None:
        return ClassFolders(files, train_classes, None, warnings)
    test_classes = classes_in(test)
    if unmatched := train_classes.keys() ^ test_classes.keys():
        raise InputError(
            f"{printable(train)} and {printable(test)} should hold the same classes, but only one "
            f"of them has {first_few(sorted(unmatched), 10)}"
        )
    return ClassFolders(files, train_classes, test_classes, warnings)


def _wrapping(root: Path, train_name: str | None) -> list[Path]:
    """The root, and the lone folders below it: an archive's own, or a train/ with no test/."""
    levels = [root]
    while len(inside := subfolders(levels[-1])) == 1 and subfolders(inside[0]):
        if train_name is not None and (levels[-1] / train_name).is_dir():
            break
        if any(inside[0].samefile(level) for level in levels):  # a link in a circle
            break
        levels.append(inside[0])
    return levels


def _splits(
    top: Path, train_name: str | None, test_name: str | None
) -> tuple[Path, Path | None, list[str]]:
    """The folder of the training classes, that of the test classes if any, and warnings."""
    inside = subfolders(top)
    train = _named(top, train_name, "train_folder") or _usual(inside, TRAIN_NAMES)
    test = _named(top, test_name, "test_folder")
    if test_name is None and train is not None:
        test = _usual([each for each in inside if each != train], TEST_NAMES)
    chosen = train_name is not None or test_name is not None
    if train is None or not (chosen or _holds_classes(train, inside)):
        if test_name is not None:
            raise InputError(
                f"{printable(top)} has no train/, so data.test_folder needs data.train_folder"
            )
        return top, None, _if_splits_became_classes(top, inside)
    if train == test:
        raise InputError("data.test_folder is the training folder; name another, or leave it out")
    unused = [printable(each.name) for each in inside if each not in (train, test)]
    if chosen or not unused:
        return train, test, []
    if test is None:
        use = f"the test images are split off {train.name}/"
        example = unused[0]
    else:
        use, example = f"the test images are those of {test.name}/", test.name
    return (
        train,
        test,
        [
            f"not used: {first_few([f'{name}/' for name in unused])} in {printable(top)}; {use}. "
            f"To choose them yourself, set a key such as data.test_folder={example}"
        ],
    )


def _named(top: Path, name: str | None, key: str) -> Path | None:
    if name is None:
        return None
    folder = top / name.replace("\\", "/")
    if top not in folder.parents or ".." in folder.parts or not folder.is_dir():
        present = first_few([printable(each.name) for each in subfolders(top)], 10)
        raise InputError(f"data.{key}: {printable(top)} has no folder {name}; it has {present}")
    return folder


def _usual(folders: list[Path], names: tuple[str, ...]) -> Path | None:
    by_name = {folder.name.lower(): folder for folder in folders}
    return next((by_name[name] for name in names if name in by_name), None)


def _holds_classes(train: Path, siblings: list[Path]) -> bool:
    """Whether train/ is the training split, and not the class of things that run on rails."""
    if not images_directly_in(train):
        return True
    names = {each.name for each in subfolders(train) if any(image_files(each))}
    others = [each for each in siblings if each != train]
    if any(names & {folder.name for folder in subfolders(each)} for each in others):
        return True
    return len(names) >= 2 and not any(images_directly_in(each) for each in others)


def _if_splits_became_classes(top: Path, classes: list[Path]) -> list[str]:
    """As in seg_train/ and seg_test/, or a train/ and a test/ without class folders."""
    names = [printable(each.name) for each in classes]
    if sum(bool(_SPLIT_WORD.search(name.lower())) for name in names) < max(2, len(names) - 1):
        return []
    return [
        f"{first_few(names, 4)} in {printable(top)} are taken as classes. If they are splits, each "
        "needs a folder for each class; name them as data.train_folder and data.test_folder"
    ]
