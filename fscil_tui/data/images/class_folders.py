"""The one reader of class folders, for `run`, `teach` and `--test`.

It knows these layouts, also inside an archive's own folder:

    ROOT/CLASS                          no split of its own
    ROOT/train/CLASS, ROOT/test/CLASS
    ROOT/CLASS, ROOT/test/CLASS
    ROOT/CLASS/train, ROOT/CLASS/test

Where a class's folder holds several folders of images, either level may be the classes. That is
refused, unless the depth is given.
"""

from collections.abc import Collection
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

from fscil_tui.data.images.scanning import (
    PassedOver,
    has_images_directly,
    image_files,
    normalised,
    subfolders,
)
from fscil_tui.errors import InputError
from fscil_tui.wording import first_few, printable

TRAIN_NAMES = ("train", "training")
TEST_NAMES = ("test", "testing", "val", "valid", "validation")  # the first one present is used
TOP = "."  # as data.train_folder: the root's own folders are the classes, whatever they hold

FilesByClass = dict[str, list[Path]]


class AmbiguousLayoutError(InputError):
    """Folders may be classes, or groups of classes such as `example`."""

    def __init__(self, cause: str, example: Path) -> None:
        super().__init__(cause)
        self.example = example


@dataclass
class ClassFolders:
    """The images of a tree of class folders. Classes and files are in sorted order."""

    train: FilesByClass = field(default_factory=dict)
    test: FilesByClass = field(default_factory=dict)  # empty if the tree has no split of its own
    folders: dict[str, Path] = field(default_factory=dict)  # of each class's training images
    passed_over: PassedOver = field(default_factory=PassedOver)
    unused: list[Path] = field(default_factory=list)  # folders beside the splits


def scan(
    root: Path,
    train_name: str | None = None,
    test_name: str | None = None,
    classes: Collection[str] = (),
    depth: int | None = None,
) -> ClassFolders:
    """List a tree's training and test images by class.

    `train_name` and `test_name` name the splits' folders, which otherwise have their usual names.
    A folder that has the name of one of the known `classes` is never taken for anything else.
    `depth` is 1 if a split's own folders are the classes, and 2 if those in them are.
    """
    if not root.is_dir():
        raise InputError(f"{printable(root)} is not a folder")
    tree, levels = ClassFolders(), _wrapper_folders(root, train_name or test_name, classes)
    top, inside = levels[-1], subfolders(levels[-1])
    train, test = _find_splits(top, train_name, test_name)
    for level in dict.fromkeys(filter(None, (*levels, train, test))):
        tree.passed_over.add_files_in(level)
    if train != top and not (train_name or test_name):
        tree.unused = [each for each in inside if each not in (train, test)]
    tree.folders = _class_folders(train, without=test)
    if depth is None and train_name != TOP and tree.folders.keys().isdisjoint(classes):
        _check_unambiguous(train, list(tree.folders.values()))
    tree.folders = _at_depth(tree, tree.folders, depth or 1)
    tree.train = {name: _sorted_images(tree, folder) for name, folder in tree.folders.items()}
    if test:
        tested = _at_depth(tree, _class_folders(test), depth or 1)
        tree.test = {name: _sorted_images(tree, folder) for name, folder in tested.items()}
    elif train_name != TOP:
        _split_inside_classes(tree)
    return tree


def _wrapper_folders(root: Path, named: str | None, classes: Collection[str]) -> list[Path]:
    """List the root and the lone folders below it: an archive's own, or a train/ with no test/.

    Folders without images do not count, such as the meta/ beside an archive's images/.
    """
    levels = [root]
    while len(inside := _image_dirs(levels[-1], most=2)) == 1 and (below := subfolders(inside[0])):
        is_named = named not in (None, TOP) and (levels[-1] / str(named)).is_dir()
        is_class = _name(inside[0]) in classes or all(
            each.name.lower() in (*TRAIN_NAMES, *TEST_NAMES) and not subfolders(each)
            for each in below
        )
        is_circle = any(inside[0].samefile(level) for level in levels)
        if is_named or is_class or is_circle:
            break
        levels.append(inside[0])
    return levels


def _find_splits(
    top: Path, train_name: str | None, test_name: str | None
) -> tuple[Path, Path | None]:
    """Find the training folder, and any test folder."""
    inside = subfolders(top)
    test = _named_folder(top, test_name, "test_folder")
    train = top if train_name == TOP else _named_folder(top, train_name, "train_folder")
    if train is None:
        train = _first_named(inside, TRAIN_NAMES)
        train = train if train and _holds_classes(train, inside) else top
    if train == test:
        raise InputError("data.test_folder is the training folder; name another, or leave it out")
    if test is None and train_name != TOP:
        # A test split needs class folders: its images may lack labels, or "test" may be a class.
        others = [each for each in inside if each != train and subfolders(each)]
        test = _first_named(
            [each for each in others if _class_names(each) & _class_names(train)],
            TEST_NAMES,
        )
        if test is None and train != top:
            # Its other classes will be refused. A single folder in it holds unlabelled images.
            test = _first_named([each for each in others if len(subfolders(each)) > 1], TEST_NAMES)
    return train, test


def _named_folder(top: Path, name: str | None, key: str) -> Path | None:
    if name is None:
        return None
    folder = top / name.replace("\\", "/")
    if top not in folder.parents or ".." in folder.parts or not folder.is_dir():
        present = first_few([printable(each.name) for each in subfolders(top)], 10)
        raise InputError(f"data.{key}: {printable(top)} has no folder {name}; it has {present}")
    return folder


def _first_named(folders: list[Path], names: tuple[str, ...]) -> Path | None:
    by_name = {folder.name.lower(): folder for folder in folders}
    return next((by_name[name] for name in names if name in by_name), None)


def _holds_classes(train: Path, siblings: list[Path]) -> bool:
    """Whether train/ is the training split, and not the class of things that run on rails."""
    others = [each for each in siblings if each != train]
    names = {_name(each) for each in subfolders(train) if any(image_files(each))}
    if not names or {name.lower() for name in names} <= {*TRAIN_NAMES, *TEST_NAMES}:
        return False
    if not has_images_directly(train) or any(names & _class_names(each) for each in others):
        return True
    return len(names) >= 2 and not any(map(has_images_directly, others))


def _class_folders(split: Path, without: Path | None = None) -> dict[str, Path]:
    folders: dict[str, Path] = {}
    for each in subfolders(split):
        if without and each in (without, *without.parents):
            continue
        if folders.setdefault(_name(each), each) != each:
            raise InputError(f"{printable(split)} has two folders called {_name(each)}; rename one")
    if not folders:
        is_one_class = has_images_directly(split)
        hint = ". If it is one class, put it in a folder of its own" if is_one_class else ""
        raise InputError(
            f"{printable(split)} has no folders; it should hold one for each class{hint}"
        )
    return folders


def _check_unambiguous(top: Path, folders: list[Path]) -> None:
    splits = {*TRAIN_NAMES, *TEST_NAMES}
    names = first_few(list(map(_name, folders)), 4)
    inner = {each: _image_dirs(each) for each in folders}
    nested = {each: {f.name.lower() for f in own} for each, own in inner.items() if len(own) > 1}
    groups = [each for each, inside in nested.items() if not inside <= splits]
    if groups:
        below = [_name(folder) for own in inner.values() for folder in own]
        raise AmbiguousLayoutError(
            f"the classes in {printable(top)} may be its {len(folders)} folders ({names}), or the "
            f"{len(below)} folders in those ({first_few(below, 4)})",
            max(groups, key=lambda each: "train" in each.name.lower()),
        )
    if len(folders) > 1 and {each.name.lower() for each in folders} <= splits:
        cause = f"{names} in {printable(top)} are splits, which need a folder for each class"
        raise AmbiguousLayoutError(cause, folders[-1])


def _at_depth(tree: ClassFolders, folders: dict[str, Path], depth: int) -> dict[str, Path]:
    """Descend to the class folders. Classes have their folders' names, or paths if two clash."""
    for _ in range(depth - 1):
        for folder in folders.values():
            tree.passed_over.add_files_in(folder)
        folders = {
            f"{name}/{_name(inner)}": inner
            for name, folder in folders.items()
            for inner in subfolders(folder)
        }
    if not folders:
        raise InputError(f"data.class_depth is {depth}, and no folder lies that deep")
    short = {_name(folder): folder for folder in folders.values()}
    return dict(sorted(short.items())) if depth > 1 and len(short) == len(folders) else folders


def _image_dirs(folder: Path, most: int | None = None) -> list[Path]:
    return list(islice((each for each in subfolders(folder) if any(image_files(each))), most))


def _split_inside_classes(tree: ClassFolders) -> None:
    """Take CLASS/test as the class's test images, and CLASS/train or else the rest for training."""
    tests = {
        name: _first_named(subfolders(each), TEST_NAMES) for name, each in tree.folders.items()
    }
    if not any(tests.values()):
        return
    for name, folder in tree.folders.items():
        files, inside, test = tree.train[name], subfolders(folder), tests[name]
        train = _first_named(inside, TRAIN_NAMES)
        held = {each for each in inside if each.name.lower() in TEST_NAMES or train} - {train}
        tree.unused += sorted(held - {test})
        tree.test[name] = [file for file in files if test in file.parents]
        tree.train[name] = [file for file in files if held.isdisjoint(file.parents)]
        if train:
            tree.passed_over.loose_images += [f for f in tree.train[name] if f.parent == folder]
            tree.train[name] = [file for file in tree.train[name] if file.parent != folder]


def _sorted_images(tree: ClassFolders, folder: Path) -> list[Path]:
    files = image_files(folder, tree.passed_over)
    return sorted(files, key=lambda file: normalised(file.as_posix()))


def _name(folder: Path) -> str:
    return printable(normalised(folder.name))


def _class_names(folder: Path) -> set[str]:
    return set(map(_name, subfolders(folder)))
