"""Refusing work that cannot fit in memory, before any of it is done."""

from collections.abc import Iterator
from pathlib import Path

from fscil_tui.errors import InputError

ALWAYS_FITS = 2**27  # smaller needs are not checked, which keeps ordinary evaluations quick
OWN_CGROUPS = Path("/proc/self/cgroup")
CGROUP_ROOT = Path("/sys/fs/cgroup")


def require_memory(needed: int, work: str, hint: str) -> None:
    """Raise InputError unless `needed` bytes are free. `work` names the key that sets the size."""
    if needed > ALWAYS_FITS and needed > (free := free_memory()):
        raise InputError(
            f"{work} needs about {gibibytes(needed)} of memory, and {gibibytes(free)} is free. "
            f"{hint}"
        )


def free_memory() -> int:
    """Return the bytes that this process can still take, under ulimit, a container or Slurm."""
    import psutil

    process = psutil.Process()
    used = process.memory_info()
    free = [psutil.virtual_memory().available]
    if psutil.LINUX:
        for kind, taken in ((psutil.RLIMIT_AS, used.vms), (psutil.RLIMIT_DATA, used.data)):
            limit, _ = process.rlimit(kind)
            if limit != psutil.RLIM_INFINITY:
                free.append(limit - taken)
        # Shared pages are those of mapped files, which the kernel can drop.
        free += [limit - (used.rss - used.shared) for limit in _cgroup_limits()]
    return max(0, min(free))


def gibibytes(size: int) -> str:
    return f"{size / 2**30:,.1f} GiB"


def _cgroup_limits() -> Iterator[int]:
    """Yield the memory limits of this process's cgroup (v1 or v2) and of those above it."""
    if not OWN_CGROUPS.exists():
        return
    for line in OWN_CGROUPS.read_text().splitlines():
        _, controller, name = line.split(":", 2)
        if controller not in ("", "memory"):
            continue
        group = Path(name.lstrip("/"))
        file_name = "memory.limit_in_bytes" if controller else "memory.max"
        for folder in (group, *group.parents):
            try:
                yield int((CGROUP_ROOT / controller / folder / file_name).read_text())
            except (OSError, ValueError):  # no such file, or the word "max"
                continue
