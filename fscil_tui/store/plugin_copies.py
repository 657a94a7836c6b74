"""Copies of plug-in files, kept as a record. Nothing runs one unless the user names it."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from fscil_tui.errors import InputError
from fscil_tui.files import replacing
from fscil_tui.store.records import Record


class PluginCopy(Record):
    """The record of a plug-in's copy: DIGEST.json, beside the folder DIGEST with the files."""

    created: float
    origin: str  # where the file was when it was named
    file: str
    digest: str
    names: dict[str, list[str]]  # of its components, by section

    def path_in(self, folder: Path) -> Path:
        return folder / self.digest / self.file

    def keep(self, folder: Path, sources: Mapping[str, bytes]) -> None:
        """Always written afresh: what lies there may be someone else's."""
        for name, source in sources.items():
            (target := folder / self.digest / name).parent.mkdir(parents=True, exist_ok=True)
            with replacing(target) as scratch:
                scratch.write_bytes(source)
        self.write(folder / f"{self.digest}.json")


def copies_in(folder: Path) -> list[PluginCopy]:
    """Newest first. A damaged record is left out."""
    copies = []
    for path in folder.glob("*.json"):
        with suppress(InputError):
            copies.append(PluginCopy.read(path))
    return sorted(copies, key=lambda copy: -copy.created)
