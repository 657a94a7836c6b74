"""A run's plug-in files: keeping their copies, and saying how to name one that is missing."""

import shlex
import time
from collections.abc import Mapping
from pathlib import Path

from fscil_tui.errors import InputError
from fscil_tui.recipe import plugins
from fscil_tui.recipe.layers import Tree
from fscil_tui.recipe.plugins import Plugin
from fscil_tui.recipe.schema import REGISTRIES
from fscil_tui.store.plugin_copies import PluginCopy, copies_in
from fscil_tui.store.run import Run

Names = Mapping[str, str]  # of components, by section


def component_names(recipe: Tree) -> Names:
    sections = {section: recipe.get(section) for section in REGISTRIES}
    return {
        key: str(v["name"]) for key, v in sections.items() if isinstance(v, dict) and "name" in v
    }


def keep_plugins(run: Run, names: Names) -> list[PluginCopy]:
    """Copy into the run the named files that these components come from."""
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
    """Raises if one of these components came from a file that has not been named now."""
    for section, name in names.items():
        if REGISTRIES[section].is_built_in(name) or name in plugins.known_names(section):
            continue
        copy = next(
            (c for c in copies_in(run.plugins_folder) if name in c.names.get(section, [])), None
        )
        if copy:
            raise InputError(
                f"{section}.name={name} comes from a plug-in file, which runs only when you name "
                f"it. Add --plugin {shlex.quote(copy.origin)}, or, if you trust the copy that "
                f"{run.name} keeps, --plugin {shlex.quote(str(copy.path_in(run.plugins_folder)))}"
            )
