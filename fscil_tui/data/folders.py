"""Where data is looked for, and where downloads go."""

import os
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from fscil_tui.errors import InputError

# Called with a file's name, the bytes received, and the bytes expected if known.
DownloadProgress = Callable[[str, int, int | None], None]


@dataclass(frozen=True)
class DataFolders:
    store: Path
    user: Path | None = None
    on_download: DownloadProgress = lambda name, received, total: None

    def __post_init__(self) -> None:
        if self.user is not None and not self.user.is_dir():
            raise InputError(f"the data folder {self.user} does not exist; check --data")

    def find(self, relative: str) -> Path | None:
        """The folder `relative`, the user's before the store's."""
        candidates = [self.store / relative]
        if self.user is not None:
            # People also point --data at the data set's own folder.
            beside = [self.user.parent] if self.user.name == "cifar-100-python" else []
            candidates = [root / relative for root in (self.user, *beside)] + candidates
        return next((path for path in candidates if path.is_dir()), None)

    def download_target(self, relative: str) -> Path:
        writable = self.user is not None and os.access(self.user, os.W_OK)
        return (self.user if self.user and writable else self.store) / relative

    def copy_into_store(self, relative: str) -> None:
        found, target = self.find(relative), self.store / relative
        if found is not None and not target.exists():
            with building(target) as scratch:
                for file in filter(Path.is_file, found.iterdir()):
                    shutil.copyfile(file, scratch / file.name)


@contextmanager
def building(target: Path) -> Iterator[Path]:
    """Yield a scratch folder that becomes `target` only once it is whole."""
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=target.parent, prefix=f".{target.name}.") as holder:
        scratch = Path(holder, target.name)
        scratch.mkdir()
        yield scratch
        try:
            scratch.rename(target)
        except OSError:
            if not target.is_dir():  # else another process finished the same folder first
                raise
