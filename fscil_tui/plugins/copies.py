"""Copies of plug-in files: a run's record of them, and the code that a worker loads.

Nothing runs a copy unless the user named its file. A worker reads a copy, so that the file may be
edited while runs wait. The digest travels in the worker's own command, so a copy that someone else
has put in the store is never run.
"""

import os
import shlex
import time
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from pydantic import BaseModel

from fscil_tui import plugins
from fscil_tui.errors import InputError
from fscil_tui.files import replacing
from fscil_tui.plugins import REGISTRIES, Plugin
from fscil_tui.plugins.files import PluginFile
from fscil_tui.store.records import Record
from fscil_tui.store.run import Run

Names = Mapping[str, str]  # of components, by section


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
        """Write the files and this record into `folder`, over a copy that may be someone else's."""
        for name, source in sources.items():
            (target := folder / self.digest / name).parent.mkdir(parents=True, exist_ok=True)
            with replacing(target) as scratch:
                scratch.write_bytes(source)
        self.write(folder / f"{self.digest}.json")


def copies_in(folder: Path) -> list[PluginCopy]:
    """Return the undamaged records in `folder`, newest first."""
    copies = []
    for path in folder.glob("*.json"):
        with suppress(InputError):
            copies.append(PluginCopy.read(path))
    return sorted(copies, key=lambda copy: -copy.created)


def component_names(recipe: Mapping[str, object]) -> Names:
    sections = {section: recipe.get(section) for section in REGISTRIES}
    return {k: str(v["name"]) for k, v in sections.items() if isinstance(v, dict) and "name" in v}


def keep_plugins(run: Run, names: Names) -> list[PluginCopy]:
    """Copy the plug-ins that define these components into the run."""
    used = (p for p in plugins.loaded() if any(p.offers(*each) for each in names.items()))
    return [keep_copy(plugin, run.plugins_folder) for plugin in used]


def keep_copy(plugin: Plugin, folder: Path) -> PluginCopy:
    file = plugin.file
    copy = PluginCopy(
        created=time.time(),
        origin=str(file.path),
        file=file.path.name,
        digest=file.digest,
        names=plugin.names,
    )
    copy.keep(folder, file.sources)
    return copy


def require_plugins(run: Run, names: Names) -> None:
    """Raise InputError if a component came from a plug-in of the run that is not loaded now."""
    for section, name in names.items():
        if REGISTRIES[section].is_built_in(name) or name in plugins.known_names(section):
            continue
        copies = copies_in(run.plugins_folder)
        if copy := next((each for each in copies if name in each.names.get(section, [])), None):
            raise InputError(
                f"{section}.name={name} comes from a plug-in file, which runs only when you name "
                f"it. Add --plugin {shlex.quote(copy.origin)}, or, if you trust the copy that "
                f"{run.name} keeps, --plugin {shlex.quote(str(copy.path_in(run.plugins_folder)))}"
            )


class Pinned(BaseModel):
    """A copy of a plug-in file for a worker, and the digest that it must have."""

    path: Path
    origin: Path
    digest: str

    @classmethod
    def of(cls, copy: PluginCopy, folder: Path) -> "Pinned":
        return cls(path=copy.path_in(folder), origin=Path(copy.origin), digest=copy.digest)


def pin_loaded(folder: Path) -> list[Pinned]:
    """Copy every loaded plug-in into `folder`, and return references to the copies."""
    return [Pinned.of(keep_copy(plugin, folder), folder) for plugin in plugins.loaded()]


def load_pinned(pins: Iterable[Pinned]) -> None:
    """Load a worker's pinned copies, checking their digests, and ignore $FSCIL_PLUGINS."""
    os.environ.pop(plugins.VARIABLE, None)
    for pin in pins:
        file = PluginFile.read(pin.path, pin.origin)
        if file.digest != pin.digest:
            raise InputError(f"{pin.path.parent} is not what was named; delete it, and start again")
        plugins.load_file(file)
