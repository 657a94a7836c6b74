"""The store: a folder of runs, with the data they share."""

import os
import re
import shutil
import uuid
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from fscil_tui.components import suggest
from fscil_tui.errors import InputError
from fscil_tui.files import write_text
from fscil_tui.store import liveness
from fscil_tui.store.records import LIVE, RunInfo, Status
from fscil_tui.store.run import Run

MAX_NAME_BYTES = 120
_FORBIDDEN = re.compile(r'[/\\:*?"<>|@\x00-\x1f\x7f]|^[.\-\s]|[.\s]$')


def check_name(name: str) -> str:
    if not name or name == "last" or _FORBIDDEN.search(name) or not name.isprintable():
        raise InputError(
            f"{name!r} cannot name a run: it must not be 'last', hold any of /\\:*?\"<>|@, "
            "start with a dash, or start or end with a dot or a space"
        )
    if len(name.encode()) > MAX_NAME_BYTES:
        raise InputError(f"a run's name may take at most {MAX_NAME_BYTES} bytes")
    return name


@dataclass(frozen=True)
class Store:
    path: Path

    @property
    def runs_folder(self) -> Path:
        return self.path / "runs"

    @property
    def data_folder(self) -> Path:
        return self.path / "data"

    def option(self) -> list[str]:
        """The words that point a command at this store, if it would not find it by itself."""
        usual = Path(os.environ.get("FSCIL_STORE") or "store").expanduser().absolute()
        return [] if self.path == usual else ["--store", str(self.path)]

    def names(self) -> list[str]:
        try:
            with os.scandir(self.runs_folder) as entries:
                return sorted(e.name for e in entries if e.is_dir() and e.name[0] != ".")
        except (FileNotFoundError, NotADirectoryError):
            return []

    def run(self, name: str) -> Run:
        return Run(self.runs_folder / name)

    def runs(self) -> list[Run]:
        """Oldest first."""
        return sorted(map(self.run, self.names()), key=_created)

    def find(self, reference: str) -> Run:
        """A run's name, a unique prefix of it, or `last`."""
        names = self.names()
        if not names:
            raise InputError(f"{self.path} holds no runs; start one with: fscil run digits/clom")
        if reference == "last":
            return self.runs()[-1]
        matches = [name for name in names if reference and name.startswith(reference)]
        if reference in names or len(matches) == 1:
            return self.run(reference if reference in names else matches[0])
        if matches:
            raise InputError(f"{reference!r} could be any of: {', '.join(matches[:10])}")
        hint = suggest(reference, names) if len(names) <= 20 else "`fscil runs` lists them"
        raise InputError(f"no run is called {reference!r}; {hint}")

    def find_result(self, reference: str) -> tuple[Run, int | None]:
        """RUN means its headline result, if it has one; RUN@N means its Nth."""
        name, at, number = reference.partition("@")
        run = self.find(name)
        if not at:
            return run, run.headline_number()
        numbers = list(map(str, run.result_numbers()))
        if number not in numbers:
            raise InputError(
                f"{run.name} has no result {number!r}; it has: {', '.join(numbers) or 'none'}"
            )
        return run, int(number)

    def find_finished(self, reference: str) -> tuple[Run, int]:
        run, number = self.find_result(reference)
        if number is None:
            raise InputError(f"{run.name} has no result yet; its state is {run.status().state}")
        return run, number

    def create(self, info: RunInfo, recipe_text: str, name: str | None, stem: str) -> Run:
        """Make a queued run called `name`, or else `stem` with the first free number."""
        check_name(stem if name is None else name)
        self.runs_folder.mkdir(parents=True, exist_ok=True)
        draft = self._hidden_run()
        draft.path.mkdir()
        try:
            info.write(draft.info_file)
            write_text(draft.recipe_file, recipe_text)
            Status(state="queued", owner=liveness.owner_of()).write(draft.status_file)
            for candidate in [name] if name else (f"{stem}-{number}" for number in count(1)):
                if _move_unless_taken(draft.path, self.run(candidate).path):
                    return self.run(candidate)
        finally:
            shutil.rmtree(draft.path, ignore_errors=True)
        raise InputError(f"a run called {name!r} exists; choose another --name, or remove it")

    def remove(self, run: Run) -> None:
        if run.status().state in LIVE:
            raise InputError(f"{run.name} is still going; stop it first with `fscil stop`")
        doomed = self._hidden_run().path
        with run.claimed():
            run.path.rename(doomed)  # readers see the whole run or none of it
        if doomed.is_symlink():
            doomed.unlink()
        else:
            shutil.rmtree(doomed)

    def _hidden_run(self) -> Run:
        return self.run(f".{uuid.uuid4().hex}")


def _move_unless_taken(source: Path, target: Path) -> bool:
    try:
        source.rename(target)  # fails on a folder that holds anything
    except OSError:
        if target.exists():
            return False
        raise
    return True


def _created(run: Run) -> float:
    try:
        return run.info().created
    except InputError:
        return 0.0
