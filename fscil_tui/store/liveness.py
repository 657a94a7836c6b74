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
ANSWER_SECONDS = 5
JOB_VARIABLE = "FSCIL_SLURM_JOB"


def owner_of(pid: int | None = None) -> Owner:
    """Return the record that identifies process `pid`, by default this one."""
    pid = pid or os.getpid()
    return Owner(
        host=socket.gethostname(),
        pid=pid,
        started=psutil.Process(pid).create_time(),
        job=os.environ.get(JOB_VARIABLE),
    )


def is_local(owner: Owner | None) -> bool:
    return owner is not None and owner.job is None and owner.host == socket.gethostname()


def is_alive(owner: Owner | None, last_heartbeat: float, *, is_waiting: bool = False) -> bool:
    """Whether the owner exists. A waiting job has no heartbeat, so only Slurm can tell."""
    if owner is None:
        return False
    if owner.job:
        if owner.job == os.environ.get(JOB_VARIABLE):
            return True
        asked, jobs = _slurm_jobs(owner.job.partition("_")[0], time.time() // QUEUE_SECONDS)
        if jobs is not None:  # the job may be newer than the answer
            return owner.job in jobs or last_heartbeat > asked
        if is_waiting:
            return True
    if not is_local(owner):
        return time.time() - last_heartbeat < SILENCE_SECONDS
    try:
        process = psutil.Process(owner.pid)
        same = abs(process.create_time() - owner.started) < 5
        return same and process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False


@lru_cache(maxsize=256)
def _slurm_jobs(array: str, period: float) -> tuple[float, set[str] | None]:
    """Return the time and the array's jobs (None if unknown). `period` expires the cache."""
    asked = time.time()
    command = ["squeue", "--noheader", "--all", "--array", "--format=%i", f"--jobs={array}"]
    try:
        listed = subprocess.run(command, capture_output=True, text=True, timeout=ANSWER_SECONDS)
    except (OSError, ValueError, subprocess.SubprocessError):
        return asked, None
    has_answered = listed.returncode == 0 or "Invalid job id" in listed.stderr  # or is long gone
    return asked, set(listed.stdout.split()) if has_answered else None
