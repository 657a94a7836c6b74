"""Whether the process that owns a run is still there."""

import os
import socket
import subprocess
import time
from functools import lru_cache

import psutil

from fscil_tui.store.records import Owner

HEARTBEAT_SECONDS = 10
SILENCE_SECONDS = 120  # generous, because network file systems cache modification times
QUEUE_SECONDS = 10  # between two questions to Slurm
JOB_VARIABLE = "FSCIL_SLURM_JOB"


def owner_of(pid: int | None = None) -> Owner:
    pid = pid or os.getpid()
    return Owner(
        host=socket.gethostname(),
        pid=pid,
        started=psutil.Process(pid).create_time(),
        job=os.environ.get(JOB_VARIABLE),
    )


def is_local(owner: Owner | None) -> bool:
    return owner is not None and owner.job is None and owner.host == socket.gethostname()


def is_alive(owner: Owner | None, last_heartbeat: float) -> bool:
    if owner is None:
        return False
    if owner.job:
        asked, jobs = _slurm_queue(time.time() // QUEUE_SECONDS)
        if jobs is not None:  # a waiting job has no heartbeat, and may be newer than the answer
            return owner.job in jobs or last_heartbeat > asked
    if not is_local(owner):
        return time.time() - last_heartbeat < SILENCE_SECONDS
    try:
        process = psutil.Process(owner.pid)
        same = abs(process.create_time() - owner.started) < 5
        return same and process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False


@lru_cache(maxsize=1)
def _slurm_queue(period: float) -> tuple[float, set[str] | None]:
    """When Slurm was asked, and its jobs; None where it cannot be asked."""
    asked, command = time.time(), ["squeue", "--noheader", "--all", "--array", "--format=%i"]
    try:
        listed = subprocess.run(command, capture_output=True, text=True, timeout=5, check=True)
    except (OSError, subprocess.SubprocessError):
        return asked, None
    return asked, set(listed.stdout.split())
