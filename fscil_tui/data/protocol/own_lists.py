"""A user's own session lists: session_1.txt for the base session, and so on, one image a line."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Container, Iterable
from pathlib import Path

from fscil_tui.data.images.class_folders import FilesByClass
from fscil_tui.data.images.scanning import normalised
from fscil_tui.data.protocol import BASE
from fscil_tui.data.protocol.standard_lists import read_lines
from fscil_tui.errors import InputError
from fscil_tui.wording import first_few


def sessions_from_own_lists(
    folder: Path, train: FilesByClass, name_of: dict[Path, str], unlisted: str | None
) -> tuple[list[str], dict[Path, int]]:
    """Return the classes in the order they arrive, and the session of each listed image.

    `name_of` gives every image's path from the root, and `unlisted` is that recipe key.
    """
    class_of = {name_of[file]: name for name, files in train.items() for file in files}
    arrivals: dict[str, int] = {}
    listed: dict[str, int] = {}
    for session, path in enumerate(_list_files(folder), BASE + (unlisted == "base")):
        for file, where in listed_images(path, name_of.values(), class_of).items():
            if file in listed:
                raise InputError(f"{where} is listed twice")
            if arrivals.setdefault(class_of[file], session) != session:
                raise InputError(f"{where}: class {class_of[file]} came in an earlier session")
            listed[file] = session
        new_classes = list(arrivals.values()).count(session)
        if session == BASE and new_classes < 2:
            raise InputError(f"{path} is the base session, and should list two classes or more")
        if new_classes == 0:
            raise InputError(f"{path} should list an image")
    others = [name for name in train if name not in arrivals]
    if others and unlisted is None:
        raise InputError(
            f"the lists in {folder} name no image of {len(others)} classes ({first_few(others)}). "
            "If the lists are only of the later sessions, and these are the base classes, set "
            "data.unlisted=base. To leave them out, set data.unlisted=drop"
        )
    if unlisted == "base":
        if len(others) < 2:
            raise InputError(f"data.unlisted=base needs two classes that {folder} does not name")
        arrivals |= dict.fromkeys(others, BASE)
        listed |= {file: BASE for file, name in class_of.items() if arrivals[name] == BASE}
    sessions = {path: listed[name] for path, name in name_of.items() if name in listed}
    return sorted(arrivals, key=lambda name: (arrivals[name], name)), sessions


def listed_images(path: Path, files: Iterable[str], allowed: Container[str]) -> dict[str, str]:
    """Map each image that a list names to its place in the list, for messages.

    A line may give more of the path than there is below the root, or less, and may lack the ending.
    """
    by_file_name = defaultdict(list)
    for file in files:
        for spelling in {file, posixpath.splitext(file)[0]}:
            by_file_name[posixpath.basename(spelling)].append((spelling, file))
    found: dict[str, str] = {}
    for number, line in read_lines(path).items():
        where = f"{path}, line {number}: {line!r}"
        entry = normalised(line.strip('"')).removeprefix("./").removeprefix("/")
        matches = [
            file
            for spelling, file in by_file_name[posixpath.basename(entry)]
            if f"/{spelling}".endswith(f"/{entry}") or entry.endswith(f"/{spelling}")
        ]
        if len(training := [file for file in matches if file in allowed]) != 1:
            raise InputError(f"{where} {_mismatch_message(matches, training)}")
        if found.setdefault(training[0], where) != where:
            raise InputError(f"{where} is listed twice")
    return found


def _mismatch_message(matches: list[str], training: list[str]) -> str:
    if training:
        return f"could be {' or '.join(training[:3])}; give more of its path"
    return "is a test image" if matches else "is not among the images"


def _list_files(folder: Path) -> list[Path]:
    named = ((re.fullmatch(r"session_(\d+)\.txt", path.name), path) for path in folder.glob("*"))
    numbered = sorted((int(found[1]), path) for found, path in named if found)
    numbers = [number for number, _ in numbered]
    from_0, from_1 = list(range(len(numbers))), list(range(1, len(numbers) + 1))
    if not numbers or numbers not in (from_0, from_1):
        raise InputError(
            f"data.session_lists: {folder} should hold session_1.txt (the base session), "
            f"session_2.txt and so on without a gap; it has the numbers {numbers}"
        )
    return [path for _, path in numbered]
