"""Timing a whole command, and the memory of the processes that it starts."""

import os
import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

FSCIL = [sys.executable, "-P", "-m", "fscil_tui"]
GIB = 2**30


class Cost(NamedTuple):
    seconds: float
    gibibytes: float  # the peak resident memory of its largest process, shared pages included


def cost_of(command: Sequence[object], package: Path | None = None) -> Cost:
    """Run the command. `package` is a folder with another version of fscil_tui to run it with."""
    environment = os.environ | ({"PYTHONPATH": str(package)} if package else {})
    started, words = time.perf_counter(), list(map(str, command))
    process = subprocess.Popen(words, stdout=subprocess.DEVNULL, env=environment)
    _, status, usage = os.wait4(process.pid, 0)  # this also counts the workers that it waited for
    seconds = time.perf_counter() - started
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        sys.exit(f"failed: {' '.join(words)}")
    return Cost(seconds, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / GIB)
