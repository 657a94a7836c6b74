import asyncio
import os
import shlex
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO

from fscil_tui.errors import CAUSE_VARIABLE
from fscil_tui.store.commands import store_option
from fscil_tui.store.store import Store

CRASH_LINES = 5  # of what a command printed, if it failed without giving a cause


@dataclass(frozen=True)
class Finished:
    """The outcome and output of a finished command."""

    succeeded: bool
    output: str
    cause: str  # why, if it failed


@dataclass(frozen=True)
class Commands:
    """A runner of `fscil` commands with the dashboard's store, data folder and plug-ins."""

    store: Store
    data: Path | None
    plugins: Sequence[Path] = ()

    def spelled(self, arguments: Sequence[str]) -> str:
        """Return the command line as a user would type it."""
        return shlex.join(["fscil", *self._with_shared_options(arguments)])

    async def run(self, arguments: Sequence[str]) -> Finished:
        # The command must outlive the dashboard, which asyncio's subprocesses and pipes do not.
        with TemporaryFile() as output, TemporaryFile() as errors, TemporaryFile() as cause:
            process = subprocess.Popen(
                [sys.executable, "-P", "-m", "fscil_tui", *self._with_shared_options(arguments)],
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=errors,
                pass_fds=[cause.fileno()],
                env=os.environ | {CAUSE_VARIABLE: str(cause.fileno())},
                start_new_session=True,
            )
            while process.poll() is None:
                await asyncio.sleep(0.05)
            last_lines = "\n".join(_read_text(errors).splitlines()[-CRASH_LINES:])
            return Finished(
                process.returncode == 0, _read_text(output), _read_text(cause) or last_lines
            )

    def _with_shared_options(self, arguments: Sequence[str]) -> list[str]:
        trains = arguments[0] in ("run", "resume", "eval", "sweep", "reproduce")
        data = ["--data", str(self.data)] if self.data and trains else []
        plugins = self.plugins if trains else ()
        plugin_options = [word for path in plugins for word in ("--plugin", str(path))]
        return [*arguments, *plugin_options, *data, *store_option(self.store.path)]


def _read_text(file: IO[bytes]) -> str:
    file.seek(0)
    return file.read().decode(errors="replace").strip()
