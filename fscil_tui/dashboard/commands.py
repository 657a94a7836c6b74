"""Running the CLI on the dashboard's behalf."""

import asyncio
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from fscil_tui.store.store import Store


@dataclass(frozen=True)
class Finished:
    """How a command ended, and what it printed."""

    succeeded: bool
    output: str
    errors: str


@dataclass(frozen=True)
class Commands:
    """Runs `fscil` commands with the dashboard's store, data folder and plug-ins."""

    store: Store
    data: Path | None
    plugins: Sequence[Path] = ()

    def spelled(self, words: Sequence[str]) -> str:
        """The command as a user would type it."""
        return shlex.join(["fscil", *self._with_options(words)])

    async def run(self, words: Sequence[str]) -> Finished:
        # The command must outlive the dashboard, which asyncio's subprocesses and pipes do not.
        with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as errors:
            process = subprocess.Popen(
                [sys.executable, "-P", "-m", "fscil_tui", *self._with_options(words)],
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=errors,
                start_new_session=True,
            )
            while process.poll() is None:
                await asyncio.sleep(0.05)
            output.seek(0)
            errors.seek(0)
            texts = (file.read().decode(errors="replace").strip() for file in (output, errors))
            return Finished(process.returncode == 0, *texts)

    def _with_options(self, words: Sequence[str]) -> list[str]:
        trains = words[0] in ("run", "resume", "eval", "sweep", "reproduce")
        data = ["--data", str(self.data)] if self.data and trains else []
        plugins = self.plugins if trains else ()
        named = [word for path in plugins for word in ("--plugin", str(path))]
        return [*words, *named, *data, *self.store.option()]
