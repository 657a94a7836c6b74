"""Timing a whole command, and the memory of the processes that it starts."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

FSCIL = [sys.executable, "-P", "-m", "fscil_tui"]


class Cost(NamedTuple):
    wall: float
    cpu: float
    mebibytes: float = 0.0  # the peak resident memory of its largest process, shared pages included


def measured(command: Sequence[object], package: Path | None = None) -> Cost:
    """Run the command. `package` is a folder with another version of fscil_tui to run it with."""
    environment = os.environ | ({"PYTHONPATH": str(package)} if package else {})
    started, words = time.perf_counter(), list(map(str, command))
    with tempfile.TemporaryFile() as errors:
        process = subprocess.Popen(words, stdout=subprocess.DEVNULL, stderr=errors, env=environment)
        _, status, usage = os.wait4(process.pid, 0)  # with the workers that it waited for
        if status:
            errors.seek(0)
            sys.exit(errors.read().decode() or f"failed: {' '.join(words)}")
    peak = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    return Cost(time.perf_counter() - started, usage.ru_utime + usage.ru_stime, peak)
