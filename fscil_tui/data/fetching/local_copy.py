"""Finding the copy of a data set that a user has: by its name, by its files, or in an archive."""

import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from fscil_tui.data.fetching.archives import unpacked
from fscil_tui.data.fetching.data_folders import (
    ARCHIVE_SUFFIXES,
    DataFolders,
    archive_stem,
    entry_named,
)
from fscil_tui.data.images.scanning import is_clutter
from fscil_tui.errors import InputError
from fscil_tui.wording import first_few, printable

# A data folder may hold all of ImageNet too, so the search is shallow and bounded.
DEEPEST = 2
ENTRIES_READ = 2000  # of each folder
FOLDERS_AT_A_DEPTH = 5000


@dataclass(frozen=True)
class DatasetLayout:
    """How to find a data set's folder: by its usual names, or else by what it holds."""

    title: str
    names: tuple[str, ...]
    holds_it: Callable[[Path], bool]
    contents: str  # what `holds_it` looks for, in words

    def description(self) -> str:
        return f"{self.title} ({self.names[0]}/, its archive, or a folder with {self.contents})"


def find_copy(layout: DatasetLayout, folders: DataFolders) -> Path | None:
    """Find a data set's folder. One of the right name counts even if files are missing from it."""
    for root in folders.roots():
        find = _find_in_archive if root.is_file() else _find_in_folder
        if found := find(root, layout, folders):
            return found
    return None


def folders_by_depth(root: Path) -> Iterator[list[Path]]:
    """Yield the root, then each of the DEEPEST levels below it."""
    level = [root]
    for _ in range(DEEPEST):
        yield level
        below = (folder for parent in level for folder in _some_subfolders(parent))
        level = list(islice(below, FOLDERS_AT_A_DEPTH))
    yield level


def _find_in_folder(root: Path, layout: DatasetLayout, folders: DataFolders) -> Path | None:
    named = entry_named(root, layout.names)
    starts = [] if named is None else [named]
    if root != folders.store:  # which holds only what we put there, under the usual names
        starts.append(root)
    for start in starts:
        if found := _find_by_contents(start, layout):
            return found
    archive_names = [name + suffix for name in layout.names for suffix in ARCHIVE_SUFFIXES]
    below = (folder / name for folder in _some_subfolders(root) for name in archive_names)
    archive = entry_named(root, archive_names) or next(filter(os.path.isfile, below), None)
    return named if archive is None else _find_in_archive(archive, layout, folders)


def _find_in_archive(archive: Path, layout: DatasetLayout, folders: DataFolders) -> Path | None:
    stem = archive_stem(archive)
    is_named = stem.lower() in [name.lower() for name in layout.names]
    content = unpacked(archive, layout.names[0] if is_named else stem, folders)
    inner = entry_named(content, layout.names) or content
    found = _find_by_contents(inner, layout)
    return inner if found is None and is_named else found


def _find_by_contents(start: Path, layout: DatasetLayout) -> Path | None:
    usual_names = [name.lower() for name in layout.names]
    for level in folders_by_depth(start):
        found = {os.path.realpath(each): each for each in level if layout.holds_it(each)}
        copies = list(found.values())
        copies = [each for each in copies if each.name.lower() in usual_names][:1] or copies
        if len(copies) > 1:
            raise InputError(
                f"{first_few([printable(each) for each in copies])} all look like {layout.title}; "
                "give --data the one to use"
            )
        if copies:
            return copies[0]
    return None


def _some_subfolders(folder: Path) -> list[Path]:
    try:
        with os.scandir(folder) as entries:
            inside = [each for each in islice(entries, ENTRIES_READ) if each.is_dir()]
    except OSError:  # someone else's folder is not where this user's data lies
        return []
    return sorted(Path(each.path) for each in inside if not is_clutter(each.name))
