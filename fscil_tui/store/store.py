"""The store: a folder of runs, with the data they share."""

import os
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from fscil_tui.components import suggest
from fscil_tui.errors import InputError
from fscil_tui.files import write_text
from fscil_tui.store.commands import command_line
from fscil_tui.store.names import check_name
from fscil_tui.store.run import Run
from fscil_tui.store.sweeps import SWEEP_PREFIX, Sweep, Training


@dataclass(frozen=True)
class Store:
    path: Path

    @property
    def runs_folder(self) -> Path:
        return self.path / "runs"

    @property
    def data_folder(self) -> Path:
        return self.path / "data"

    @property
    def sweeps_folder(self) -> Path:
        return self.path / "sweeps"

    @property
    def sweep_plugins_folder(self) -> Path:
        return self.sweeps_folder / "plugins"

    def sweep_file(self, name: str) -> Path:
        return self.sweeps_folder / f"{name}.json"

    def sweep_names(self) -> list[str]:
        return sorted(path.stem for path in self.sweeps_folder.glob("*.json"))

    def find_sweep_file(self, reference: str) -> Path:
        if (name := reference.removeprefix(SWEEP_PREFIX)) not in (names := self.sweep_names()):
            hint = suggest(name, names) if names else "the store has none"
            raise InputError(f"no sweep is called {name!r}; {hint}")
        return self.sweep_file(name)

    def sweep(self, name: str) -> Sweep:
        """Read a sweep, ignoring any later run that merely took the name of one of its runs."""

        def unless_replaced(run_name: str, wanted: Training) -> str:
            is_replaced = wanted.created and _created(self.run(run_name)) not in (0, wanted.created)
            return wanted.own_name if is_replaced else run_name

        return Sweep.read(self.sweep_file(name)).with_runs(unless_replaced)

    def sweeps(self) -> list[Sweep]:
        """Return the undamaged sweeps. Repeating a sweep's command mends its record."""
        sweeps = []
        for name in self.sweep_names():
            with suppress(InputError):
                sweeps.append(self.sweep(name))
        return sweeps

    def command(self, *arguments: str) -> str:
        """Return a `fscil` command on this store, for a message."""
        return command_line(self.path, *arguments)

    @property
    def no_runs_message(self) -> str:
        return f"{self.path} holds no runs; start one with: {self.command('run', 'digits/clom')}"

    def names(self) -> list[str]:
        try:
            with os.scandir(self.runs_folder) as entries:
                return sorted(e.name for e in entries if e.is_dir() and e.name[0] != ".")
        except (FileNotFoundError, NotADirectoryError):
            return []

    def check_free(self, name: str) -> None:
        if check_name(name) in self.names():
            raise InputError(f"a run called {name!r} exists; choose another --name, or remove it")

    def run(self, name: str) -> Run:
        return Run(self.runs_folder / name)

    def runs(self) -> list[Run]:
        """Return the runs, oldest first."""
        return sorted(map(self.run, self.names()), key=_created)

    def find(self, reference: str) -> Run:
        """Find a run by its name, a unique prefix, `last`, or SWEEP/N (a sweep's Nth run)."""
        names = self.names()
        if not names:
            raise InputError(self.no_runs_message)
        if reference == "last":
            return self.runs()[-1]
        if name := self._sweep_run_name(reference):
            if name not in names:
                raise InputError(f"{reference} was {name}, which has been deleted")
            return self.run(name)
        matches = [name for name in names if reference and name.startswith(reference)]
        if reference in names:
            return self.run(reference)
        if matches and (self._removed_folder / reference).is_file():
            raise InputError(
                f"{reference} was deleted; for {', '.join(matches[:10])}, give more of its name"
            )
        if len(matches) == 1:
            return self.run(matches[0])
        if matches:
            raise InputError(f"{reference!r} could be any of: {', '.join(matches[:10])}")
        listed = f"`{self.command('runs')}` lists them"
        hint = suggest(reference, names) if len(names) <= 20 else listed
        raise InputError(f"no run is called {reference!r}; {hint}")

    def find_result(self, reference: str) -> tuple[Run, int | None]:
        """Resolve RUN to its own result, if it has one, and RUN@N to its Nth."""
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
        """Return the run and result number that `reference` names; refuse if it has none."""
        run, number = self.find_result(reference)
        if number is None:
            run.check_results()
            if others := run.result_numbers():
                raise InputError(f"{run.name} has no result of its own; try {run.name}@{others[0]}")
            raise InputError(f"{run.name} has no result yet; its state is {run.status().state}")
        return run, number

    def find_to_remove(self, reference: str) -> Run:
        """Find a run, but refuse one that a repeated or misremembered command would hit."""
        run = self.find(reference)
        hint = f"to delete {run.name}, give its name"
        if reference == "last" and self._last_removed() > _created(run):
            raise InputError(f"the last run has been deleted already; {hint}")
        if reference[-1].isdecimal() and run.name.removeprefix(reference).isdecimal():
            raise InputError(f"no run is called {reference!r}, and {run.name} is another; {hint}")
        return run

    def note_removal(self, run: Run, *, as_last: bool) -> None:
        """Record a deletion, so that the same reference never resolves to another run."""
        with suppress(OSError):  # deleting must work on a full disk
            self._removed_folder.mkdir(exist_ok=True)
            (self._removed_folder / run.name).touch()
            if as_last:
                write_text(self._removed_folder / "last", str(time.time()), durable=False)

    def _sweep_run_name(self, reference: str) -> str | None:
        sweep, _, number = reference.rpartition("/")
        if not (sweep and number.isdecimal() and sweep in self.sweep_names()):
            return None
        names = self.sweep(sweep).run_names
        if not 1 <= int(number) <= len(names):
            raise InputError(f"the sweep {sweep} has the runs 1 to {len(names)}")
        return names[int(number) - 1]

    @property
    def _removed_folder(self) -> Path:
        return self.path / "removed"

    def _last_removed(self) -> float:
        try:
            return float((self._removed_folder / "last").read_bytes())
        except (OSError, ValueError):
            return 0.0


def _created(run: Run) -> float:
    try:
        return run.info().created
    except InputError:
        return 0.0
