"""Refusing at once a run that would only fail later, in the background or after its wait."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from fscil_tui.components import Component
from fscil_tui.data.fetching.data_folders import DataFolders
from fscil_tui.errors import InputError
from fscil_tui.recipe.reference_weights import checkpoint_path
from fscil_tui.recipe.schema import Recipe
from fscil_tui.wording import printable


class _LongWork(Exception):  # noqa: N818
    """Ends the check where a download or decoding would begin, which the run itself does."""


def _abort_on_progress(*progress: object) -> None:
    raise _LongWork


@dataclass(frozen=True)
class _WithoutDownloads(DataFolders):
    def download_target(self, relative: str) -> Path:
        raise _LongWork


def check_files(recipe: Recipe) -> None:
    """Refuse a recipe that names a missing file. This is quick enough for every keystroke."""
    checkpoint_path(recipe)
    for section, component in recipe:
        for key, path in component.paths().items() if isinstance(component, Component) else ():
            if not path.exists():
                raise InputError(f"{section}.{key}: {printable(path)} does not exist")


def check_data(recipe: Recipe, store: Path, data_folder: Path | None) -> None:
    """Read the data set as the run will, up to the first download or decoding."""
    check_files(recipe)
    with suppress(_LongWork):
        folders = _WithoutDownloads(store, data_folder, _abort_on_progress, lambda text: None)
        recipe.data.load(folders)
