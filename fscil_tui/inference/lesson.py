"""The folders that `teach` is given, checked before any image is read."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from fscil_tui.data.listing import Listing, list_classes, normalised
from fscil_tui.data.wording import first_few, printable
from fscil_tui.errors import InputError

FilesByClass = dict[str, list[Path]]


@dataclass(frozen=True)
class Lesson:
    shots: FilesByClass  # of the new classes
    tests: FilesByClass  # of any classes, old or new
    warnings: list[str]

    @classmethod
    def read(cls, folder: Path, test_folder: Path | None, known: Sequence[str]) -> "Lesson":
        listing = _listed(folder, "new class")
        if empty := [name for name, files in listing.classes.items() if not files]:
            raise InputError(
                f"{printable(folder)} has no images of {first_few(empty, 10)}; add some, or move "
                "those folders elsewhere"
            )
        _check_new(folder, list(listing.classes), known)
        if test_folder is None:
            return cls(listing.classes, {}, listing.warnings())
        tests, warnings = _tests(test_folder, list(listing.classes), known)
        return cls(listing.classes, tests, [*listing.warnings(), *warnings])


def _listed(folder: Path, kind: str) -> Listing:
    if not folder.is_dir():
        raise InputError(f"{printable(folder)} is not a folder")
    listing = list_classes(folder)
    if not listing.classes:
        hint = ". If it is one class, put it in a folder of its own" if listing.loose_images else ""
        raise InputError(
            f"{printable(folder)} has no folders; it should hold one for each {kind}{hint}"
        )
    return listing


def _check_new(folder: Path, names: list[str], known: Sequence[str]) -> None:
    """Names that differ only in case are one folder on macOS and Windows."""
    by_spelling = {_folded(name): name for name in known}
    taken = [
        name if name in known else f"{name} (as {by_spelling[_folded(name)]})"
        for name in names
        if _folded(name) in by_spelling
    ]
    if taken:
        raise InputError(
            f"the run already has {'the class' if len(taken) == 1 else 'the classes'} "
            f"{first_few(taken, 10)}. A session only adds classes: take those out of "
            f"{printable(folder)}, or rename them if they are new ones"
        )


def _folded(name: str) -> str:
    return normalised(name).strip().casefold()


def _tests(folder: Path, new: list[str], known: Sequence[str]) -> tuple[FilesByClass, list[str]]:
    listing, names = _listed(folder, "class to test"), {*known, *new}
    tests = {name: files for name, files in listing.classes.items() if files and name in names}
    if tests.keys().isdisjoint(new):
        raise InputError(
            f"--test {printable(folder)} has no images of a new class; it needs folders with "
            f"their names: {first_few(new, 10)}"
        )
    warnings = listing.warnings()
    if unknown := [name for name in listing.classes if name not in names]:
        warnings.append(f"not tested on, for being no class of the run: {first_few(unknown)}")
    return tests, warnings
