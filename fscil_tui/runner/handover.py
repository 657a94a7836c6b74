"""Giving a worker the plug-ins that the user named, as they were at that moment.

The worker reads a copy, so the file may be edited while runs wait. The digest travels in the
worker's own command, so a copy that someone else has put in the store is never run.
"""

import os
from collections.abc import Iterable
from pathlib import Path

from pydantic import BaseModel

from fscil_tui.errors import InputError
from fscil_tui.evaluation.run_plugins import keep_copy
from fscil_tui.recipe import plugins
from fscil_tui.recipe.plugin_files import PluginFile
from fscil_tui.store.plugin_copies import PluginCopy


class Pinned(BaseModel):
    """A copy of a plug-in file for a worker, and the digest that it must have."""

    path: Path
    origin: Path
    digest: str

    @classmethod
    def of(cls, copy: PluginCopy, folder: Path) -> "Pinned":
        return cls(path=copy.path_in(folder), origin=Path(copy.origin), digest=copy.digest)


def pin_loaded(folder: Path) -> list[Pinned]:
    return [Pinned.of(keep_copy(plugin, folder), folder) for plugin in plugins.loaded()]


def load_pinned(pins: Iterable[Pinned]) -> None:
    """In a worker, which then loads no other."""
    os.environ.pop(plugins.VARIABLE, None)
    for pin in pins:
        file = PluginFile.read(pin.path, pin.origin)
        if file.digest != pin.digest:
            raise InputError(f"{pin.path.parent} is not what was named; delete it, and start again")
        plugins.load_file(file)
