"""Whether the process that owns a run is still there."""

import os
import socket
import time

import psutil

from fscil_tui.store.records import Owner

HEARTBEAT_SECONDS = 10
SILENCE_SECONDS = 120  # generous, because network file systems cache modification times


def owner_of(pid: int | None = None) -> Owner:
    pid = pid or os.getpid()
    return Owner(host=socket.gethostname(), pid=pid, started=psutil.Process(pid).create_time())


def is_local(owner: Owner | None) -> bool:
    return owner is not None and owner.host == socket.gethostname()


def is_alive(owner: Owner | None, last_heartbeat: float) -> bool:
    if owner is None:
        return False
    if not is_local(owner):
        return time.time() - last_heartbeat < SILENCE_SECONDS
    try:
        process = psutil.Process(owner.pid)
        same = abs(process.create_time() - owner.started) < 5
        return same and process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False
