"""The standard session lists: Tao et al.'s (2020) from CEC, and SEC-Prompt's for ImageNet-R."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from fscil_tui.data.fetching.data_folders import DataFolders, building
from fscil_tui.data.fetching.download import Remote, download
from fscil_tui.data.protocol import RESTORE_LISTS, Ints, Layout, sessions_from_lists
from fscil_tui.errors import InputError

if TYPE_CHECKING:
    from fscil_tui.data.images.file_benchmark import Split

BASE_URL = (
    "https://raw.githubusercontent.com/icoz69/CEC-CVPR2021/"
    "3a5d335f19349aa2e5fa75c88aa2c701b6e5513d/data/index_list"
)
# By data set: the SHA-256 of its `files` and of their `entries`, and any own `url` or `path_parts`.
PINS = json.loads(files(__package__).joinpath("standard_lists.json").read_bytes())


@dataclass(frozen=True)
class SessionList:
    path: Path
    entries: dict[int, str]  # by line number
    path_parts: int = 1  # 2 where only its class's folder makes a file's name unique

    def names(self) -> list[str]:
        paths = (entry.replace("\\", "/").split("/") for entry in self.entries.values())
        return ["/".join(parts[-self.path_parts :]) for parts in paths]

    def rows(self, row_of: Mapping[str, int], wanted: str) -> Ints:
        """Look up each listed image's row; `wanted` tells, in errors, what an entry must be."""
        rows: dict[int, int] = {}
        for (number, entry), name in zip(self.entries.items(), self.names(), strict=True):
            if (row := row_of.get(name)) is None:
                raise InputError(f"{self.path}, line {number}: {entry[:100]!r} is not {wanted}")
            if rows.setdefault(row, number) != number:
                raise InputError(f"{self.path}, line {number}: image {entry} is listed twice")
        return np.array(list(rows), dtype=np.int64)


def read_lists(dataset: str, folders: DataFolders) -> list[SessionList]:
    """Read the user's session lists in order, or else download and read the standard ones."""
    digests, url = PINS[dataset]["files"], PINS[dataset].get("url", f"{BASE_URL}/{dataset}")
    folder = folders.find_lists(dataset)
    if folder is None:
        folder = folders.download_target(f"index_list/{dataset}")
        hint = f"Try again, or copy that repository's lists to {folder}"
        folders.announce_download(f"index_list/{dataset}/", url, folder)
        with building(folder) as scratch:
            for file, digest in digests.items():
                remote = Remote(f"{url}/{file}", "sha256", digest)
                download(remote, scratch / file, folders.on_progress, hint)
    count = sum(file.startswith("session_") for file in digests)
    parts = PINS[dataset].get("path_parts", 1)
    return [SessionList(path, read_lines(path), parts) for path in _list_files(folder, count)]


def _list_files(folder: Path, count: int) -> list[Path]:
    numbered = [folder / f"session_{number}.txt" for number in range(count + 1)]
    from_0, from_1 = numbered[:-1], numbered[1:]
    for paths in (from_1, from_0):
        if all(path.exists() for path in paths):
            return paths
    missing = [path for path in from_1 if not path.exists()]
    first, second = from_1[:2]
    if missing == from_1[-1:] and len(read_lines(first)) <= len(read_lines(second)):
        raise InputError(
            f"{folder} lacks the base session's list: {first.name} is as short as a novel "
            "session's. Add that list as session_0.txt, or rename the folder to have the standard "
            "lists downloaded"
        )
    role = " (the base session's list)" if missing[0] == first else ""
    raise InputError(f"{missing[0]} is missing{role}. {RESTORE_LISTS}")


def are_standard(dataset: str, lists: Sequence[SessionList]) -> bool:
    entries = [sorted(each.names()) for each in lists]
    digest = hashlib.sha256(json.dumps(entries).encode()).hexdigest()
    return bool(digest == PINS[dataset]["entries"])


def assign_by_file_name(
    dataset: str, lists: Sequence[SessionList], train: "Split", layout: Layout, classes: list[str]
) -> tuple[Ints, bool]:
    """Return each training image's session, and whether that is the standard assignment."""
    row_of = {name: row for row, name in enumerate(train.names)}
    rows = [(str(each.path), each.rows(row_of, "a training image")) for each in lists]
    return sessions_from_lists(train.labels, rows, layout, classes), are_standard(dataset, lists)


def file_name(entry: str) -> str:
    return entry.replace("\\", "/").rpartition("/")[2]


def read_lines(path: Path) -> dict[int, str]:
    """Return the non-blank lines by number."""
    try:
        lines = path.read_text(encoding="utf-8-sig").splitlines()
    except FileNotFoundError:
        raise InputError(f"{path} is missing; restore it") from None
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text; save it as UTF-8") from None
    return {number: line.strip() for number, line in enumerate(lines, 1) if line.strip()}
