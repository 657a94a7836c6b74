"""Writing files so that a reader, or a crash, never sees half of one."""

import json
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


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


def remove_scratch_files(*targets: Path) -> None:
    """What killed writers left. Only for whoever alone may write these targets."""
    for target in targets:
        for scratch in target.parent.glob(f".{target.name}.*.tmp"):
            scratch.unlink()


def write_text(target: Path, text: str, *, durable: bool = True) -> None:
    with replacing(target, durable=durable) as scratch:
        scratch.write_text(text, encoding="utf-8")


def write_json(target: Path, value: object) -> None:
    write_text(target, json.dumps(value, indent=2, allow_nan=False) + "\n")
