"""Where data is looked for, and where downloads go."""

import os
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path

from fscil_tui.errors import InputError
from fscil_tui.files import replacing, write_text

# Called with what is going on, how much of it is done, and how much there is, if known.
OnProgress = Callable[[str, int, int | None], None]


@dataclass(frozen=True)
class DataFolders:
    store: Path
    user: Path | None = None
    on_progress: OnProgress = lambda text, done, total: None

    def __post_init__(self) -> None:
        if self.user is not None and not self.user.is_dir():
            raise InputError(f"the data folder {self.user} does not exist; check --data")

    def find(self, *names: str) -> Path | None:
        """The first of these in the user's folder, the store, or a folder that was prepared."""
        wanted = [name.lower() for name in names]
        for root in filter(None, (self.user, self.store, *self._remembered())):
            if root.name.lower() in wanted and root.is_dir():
                return root  # --data may name the data set's own folder
            present = {path.name.lower(): path for path in root.glob("*")}
            if found := next((present[name] for name in wanted if name in present), None):
                return found
        return None

    def find_lists(self, dataset: str) -> Path | None:
        roots = [self.user, self.user and self.user.parent, self.store, *self._remembered()]
        folders = (root / "index_list" / dataset for root in roots if root)
        return next(filter(Path.is_dir, folders), None)

    def download_target(self, relative: str) -> Path:
        writable = self.user is not None and os.access(self.user, os.W_OK)
        return (self.user if self.user and writable else self.store) / relative

    def copy_into_store(self, found: Path | None, relative: str) -> None:
        """Also brings an earlier copy up to date."""
        target = self.store / relative
        if found is None or (target.exists() and found.samefile(target)):
            return
        with nullcontext(target) if target.exists() else building(target) as folder:
            for file in filter(Path.is_file, found.iterdir()):
                with replacing(folder / file.name) as scratch:
                    shutil.copyfile(file, scratch)

    def remember(self) -> None:
        """Let later commands find the user's folder without --data."""
        if self.user is not None:
            from filelock import FileLock

            with FileLock(self.store / "folders.lock"):
                roots = dict.fromkeys([self.user.resolve(), *self._remembered()])
                write_text(self.store / "folders.txt", "".join(f"{root}\n" for root in roots))

    def _remembered(self) -> list[Path]:
        file = self.store / "folders.txt"
        return list(map(Path, file.read_text("utf-8").splitlines())) if file.exists() else []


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
