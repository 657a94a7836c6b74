"""Where data is looked for, and where downloads go."""

import os
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path

from fscil_tui.errors import InputError
from fscil_tui.files import locked, replacing, write_text
from fscil_tui.wording import printable

ARCHIVE_SUFFIXES = (".tgz", ".tar.gz", ".tar", ".zip")

# Called with what is going on, how much of it is done, and how much there is, if known.
OnProgress = Callable[[str, int, int | None], None]


@dataclass(frozen=True)
class DataFolders:
    """Where a data source may read and write files, and how it reports to the user.

    Attributes:
        store: The store's data folder, for downloads and caches. It may not exist yet.
        user: What --data names: a folder, or an archive. Nothing in it is changed or deleted.
        on_progress: Shows progress. It may raise, to stop the run.
        on_notice: Shows a line that stays. By default it goes to standard error.
        may_download: False when the images are wanted only to be looked at.
    """

    store: Path
    user: Path | None = None
    on_progress: OnProgress = lambda text, done, total: None
    on_notice: Callable[[str], None] = lambda text: print(text, file=sys.stderr)
    may_download: bool = True

    def __post_init__(self) -> None:
        if self.user is None or self.user.is_dir():
            return
        if not self.user.exists():
            raise InputError(f"the data folder {self.user} does not exist; check --data")
        if not self.user.name.lower().endswith(ARCHIVE_SUFFIXES):
            raise InputError(
                f"--data takes a folder or an archive ({', '.join(ARCHIVE_SUFFIXES)}), and "
                f"{self.user} is neither"
            )

    def roots(self) -> list[Path]:
        """List the places to search, in order: --data, the store, and remembered folders."""
        given = [] if self.user is None else [Path(os.path.abspath(self.user))]
        return list(dict.fromkeys([*given, self.store, *self._remembered_roots()]))

    def find(self, *names: str) -> Path | None:
        """Find the first file or folder with one of these names, in any case, among the roots."""
        return next(filter(None, (entry_named(root, names) for root in self.roots())), None)

    def find_lists(self, dataset: str) -> Path | None:
        """Find a data set's session lists, which often lie beside the folder that --data names."""
        places = self.roots()
        nearby = [root.parent for root in places if root != self.store]
        if self.user is not None:
            given = places[0]
            places.insert(1, given.parent)
            nearby += [given.parent.parent, *sorted(given.glob("*/"))]
        if usual := os.environ.get("FSCIL_DATA"):  # which --data has taken the place of
            nearby.append(Path(usual).expanduser().absolute())
        candidates = (place / "index_list" / dataset for place in (*places, *nearby))
        return next(filter(os.path.isdir, candidates), None)

    def download_target(self, relative: str) -> Path:
        """Choose a download's path: in the user's folder if it is writable, or in the store."""
        if not self.may_download:
            raise InputError(f"{self.searched(relative)}; give --data the folder that holds it")
        if self.user is not None and self.user.is_dir() and os.access(self.user, os.W_OK):
            return self.user / relative
        return self.store / relative

    def announce_download(self, looked_for: str, url: str, target: Path) -> None:
        """Announce a download, if the user gave --data."""
        if self.user is not None:
            self.on_notice(f"{self.searched(looked_for)}; downloading {url} to {printable(target)}")

    def searched(self, looked_for: str) -> str:
        """Say, for an error message, which folders were searched in vain."""
        places = ", ".join(printable(root) for root in self.roots())
        return f"looked for {looked_for} in {places}, and found none"

    def copy_into_store(
        self, found: Path | None, relative: str, only: Sequence[str] | None = None
    ) -> None:
        """Copy the files of `found`, or `only` those, into the store, over any earlier copy."""
        target = self.store / relative
        if found is None or (target.exists() and found.samefile(target)):
            return
        with nullcontext(target) if target.exists() else building(target) as folder:
            for file in filter(Path.is_file, found.iterdir()):
                if only is None or file.name in only:
                    with replacing(folder / file.name) as scratch:
                        shutil.copyfile(file, scratch)

    def remember(self) -> None:
        """Let later commands find the user's folder without --data."""
        if self.user is not None:
            self.store.mkdir(parents=True, exist_ok=True)
            with locked(self.store / "folders.lock"):
                roots = dict.fromkeys([self.user.resolve(), *self._remembered_roots()])
                write_text(self.store / "folders.txt", "".join(f"{root}\n" for root in roots))

    def _remembered_roots(self) -> list[Path]:
        file = self.store / "folders.txt"
        return list(map(Path, file.read_text("utf-8").splitlines())) if file.exists() else []


def entry_named(root: Path, names: Sequence[str]) -> Path | None:
    """Find the root itself, or else an entry in it, by name, ignoring case."""
    wanted = [name.lower() for name in names]
    if root.name.lower() in wanted and root.exists():
        return root
    present = {path.name.lower(): path for path in root.glob("*")}
    return next((present[name] for name in wanted if name in present), None)


def archive_stem(archive: Path) -> str:
    suffix = next((s for s in ARCHIVE_SUFFIXES if archive.name.lower().endswith(s)), "")
    return archive.name[: len(archive.name) - len(suffix)]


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
