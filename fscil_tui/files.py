"""Writing files so that a reader, or a crash, never sees half of one, and nothing is lost."""

import errno
import json
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from fscil_tui.errors import InputError

STAMP = "made by fscil-tui"  # in the metadata of our pictures, which may then be drawn again
LARGEST_STAMPED = 2**28
NO_LOCKS = (errno.ENOLCK, errno.ENOSYS, errno.EOPNOTSUPP)


def output_file(path: Path, *, force: bool | None = None, is_ours: bool = False) -> Path:
    """Check that a file which the user named may be written, and return its real path.

    A link is followed. A file that exists is replaced only with `force`, or if it is ours.
    `force` is None where the user has no such option.
    """
    target = Path(os.path.realpath(path.expanduser()))
    if target.is_dir():
        raise InputError(f"{path} is a folder; name a file in it")
    if os.path.lexists(target) and not target.is_file():
        raise InputError(f"{path} is not a plain file; name one that is")
    if target.exists() and not (force or is_ours):
        way_out = "" if force is None else ", or add --force"
        raise InputError(f"{path} exists; choose another name{way_out}")
    return target


def write_output(target: Path, content: bytes) -> None:
    """Write atomically to a path that `output_file` returned, creating its folder."""
    target.parent.mkdir(parents=True, exist_ok=True)
    try:
        with replacing(target) as scratch:
            scratch.write_bytes(content)
    except OSError as error:
        error.filename = str(target)  # and not the scratch file's, which the user never named
        raise


def is_stamped(path: Path, stamp: str = STAMP) -> bool:
    """Whether a file is a picture that we drew with this stamp. A PDF may hold it in UTF-16."""
    if not path.is_file() or path.stat().st_size > LARGEST_STAMPED:
        return False
    content = path.read_bytes()
    return any(stamp.encode(encoding) in content for encoding in ("ascii", "utf-16-be"))


@contextmanager
def replacing(target: Path, *, durable: bool = True) -> Iterator[Path]:
    """Yield a scratch path that becomes `target` if the block ends without an error."""
    scratch = target.with_name(f".{target.name}.{uuid.uuid4().hex}.tmp")
    try:
        yield scratch
        if durable:
            with scratch.open("rb+") as written:
                os.fsync(written.fileno())
        scratch.replace(target)
    finally:
        scratch.unlink(missing_ok=True)


@contextmanager
def locked(path: Path, timeout: float = -1) -> Iterator[None]:
    """Hold the file lock at `path`; raise TimeoutError if it is not free in `timeout` seconds."""
    from filelock import FileLock

    lock = FileLock(path)
    try:
        lock.acquire(timeout)
    except (OSError, NotImplementedError) as error:  # the latter is filelock's word for ENOSYS
        if getattr(error, "errno", errno.ENOSYS) not in NO_LOCKS:
            raise
        raise InputError(
            f"{path.parent} is on a disk without file locks, which keep processes from undoing "
            "each other's work. Give --store a folder on another disk, or have this one mounted "
            "with locks"
        ) from None
    try:
        yield
    finally:
        lock.release()


def remove_scratch_files(*targets: Path) -> None:
    """Delete the scratch files that killed writers left. Only the targets' sole writer may."""
    for target in targets:
        for scratch in target.parent.glob(f".{target.name}.*.tmp"):
            scratch.unlink()


def write_text(target: Path, text: str, *, durable: bool = True) -> None:
    with replacing(target, durable=durable) as scratch:
        scratch.write_text(text, encoding="utf-8")


def write_json(target: Path, value: object) -> None:
    write_text(target, json.dumps(value, indent=2, allow_nan=False) + "\n")
